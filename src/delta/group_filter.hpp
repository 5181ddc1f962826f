// The groups that have to be computed again from the source, as conditions on its rows.
//
// Each key gets a list of its values.  For the groups (Monday, North) and (Tuesday, South), those
// lists would also pass (Monday, South).  So a hash of all the keys is tested too.
#pragma once

#include <unordered_set>
#include <vector>

#include "core/date_set.hpp"
#include "delta/group_keys.hpp"
#include "mart/key_set.hpp"

namespace late_arrival::delta {

class GroupFilter {
 public:
  GroupFilter(const SubtotalPlan& plan, const GroupKeys& keys);

  void add(const pg::RowValues& group);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] const DateSet& dates() const { return dates_; }
  // Adds the conditions to a copy of the part's query.  The query may still return other groups,
  // computed from only some of their rows, which the caller must ignore.
  void apply_to(Query* query) const;

 private:
  const SubtotalPlan& plan_;
  const GroupKeys& keys_;
  std::int64_t size_ = 0;
  DateSet dates_;
  std::vector<mart::KeySet> values_;
  std::unordered_set<std::int64_t> hashes_;
};

}  // namespace late_arrival::delta
