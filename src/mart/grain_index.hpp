// The index by which a run finds a mart's rows from their grain.
//
// A long text in an index would make every run fail.  So for a grain of (day, store_id, product),
// where product is text, the index is on (day, store_id, a hash of product).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mart/shape.hpp"

namespace late_arrival::mart {

struct GrainIndex {
  // The positions in the shape of the keys that it has a hash of.
  std::vector<int> hashed;
};

// It may be an index of the user's own.  An empty grain needs none.
std::optional<GrainIndex> find_grain_index(Oid table, const Shape& shape);

// Creates the index, unless the table has one that will do and one that begins with its date.
void index_table(const catalog::Mart& mart);

// SQL for the hash of some values.
std::string hash_of(const std::vector<std::string>& values);

}  // namespace late_arrival::mart
