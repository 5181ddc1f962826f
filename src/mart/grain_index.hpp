// The index by which a run finds a mart's rows from their grain.
//
// A B-tree entry has a size limit, so one long text in the grain would make every run fail.  For a
// grain of (day, store_id, product), where product is text, the index is therefore on (day,
// store_id, a hash of product).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mart/shape.hpp"

namespace late_arrival::mart {

struct GrainIndex {
  // The keys that the index has only as a hash, as positions in Shape::columns().
  std::vector<int> hashed;
};

// Finds a suitable index, which may be one that the user made.  An empty grain needs none.
std::optional<GrainIndex> find_grain_index(Oid table, const Shape& shape);

// Creates the index, unless the table already has both a suitable index and an index whose first
// column is the date.
void index_table(const catalog::Mart& mart);

// SQL for the hash of some values.
std::string hash_of(const std::vector<std::string>& values);

}  // namespace late_arrival::mart
