// Adds one group's subtotals to another's, or takes them away.
#pragma once

#include <vector>

#include "delta/subtotal_plan.hpp"

namespace late_arrival::delta {

// add() and subtract() return false if the result might differ from what the group's rows would
// give, as when the maximum is deleted.  The group must then be recomputed.  Its count of rows is
// right even so.
class Arithmetic {
 public:
  explicit Arithmetic(const SubtotalPlan& subtotal_plan);

  // An amendment changes only the subtotals that add up.
  [[nodiscard]] bool add(pg::RowValues& group, const pg::RowValues& added, bool is_amendment);
  [[nodiscard]] bool subtract(pg::RowValues& group, const pg::RowValues& removed,
                              bool is_amendment);
  [[nodiscard]] bool is_empty(const pg::RowValues& group) const;

 private:
  // Whether `left` beats `right`: is less for a minimum, or greater for a maximum.
  bool outdoes(int position, pg::Value left, pg::Value right);

  const SubtotalPlan& subtotal_plan_;
  // The comparison function of each minimum or maximum, by its position in the group.
  std::vector<FmgrInfo> orderings_;
};

}  // namespace late_arrival::delta
