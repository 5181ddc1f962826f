// The groups that pending changes fall in, so that a rebuild can pass over the others.
//
// They are known by a hash of their keys, which the query and the mart's table are tested by alike.
// A collision only brings one more group in.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "delta/changed_rows.hpp"

namespace late_arrival::delta {

class TouchedGroups {
 public:
  TouchedGroups(const mart::MartPlan& plan, const analysis::Aggregation& aggregation);

  // Gives false if they cannot be told apart, or are more than `limit`.
  bool collect(const ChangedRows& changes, std::int64_t limit);

  // A copy of the mart's query that gives only these groups.
  [[nodiscard]] Query* query() const;
  [[nodiscard]] bool contains(const TupleTableSlot& mart_row) const;

 private:
  // A key of the groups that is also a column of the mart's grain.
  struct Key {
    int position;
    FmgrInfo* hash;
    Oid collation;
  };

  [[nodiscard]] Node* hash_expression(const analysis::Aggregation& aggregation) const;

  const mart::MartPlan& plan_;
  const analysis::Aggregation& aggregation_;
  std::vector<Key> keys_;
  std::unordered_set<std::int64_t> hashes_;
};

}  // namespace late_arrival::delta
