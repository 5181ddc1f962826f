// Adds one group's subtotals to another's, or takes them away.
#pragma once

#include <vector>

#include "delta/subtotal_plan.hpp"

namespace late_arrival::delta {

// Both operations give false if the result might not be just what the group's rows would give.
// The count of its rows is right even then.
class Arithmetic {
 public:
  explicit Arithmetic(const SubtotalPlan& subtotal_plan);

  // An amendment changes only the subtotals that add up.
  [[nodiscard]] bool add(pg::RowValues& group, const pg::RowValues& added, bool is_amendment);
  [[nodiscard]] bool subtract(pg::RowValues& group, const pg::RowValues& removed,
                              bool is_amendment);
  [[nodiscard]] bool is_empty(const pg::RowValues& group) const;

 private:
  // Whether a minimum is below the other value, or a maximum above it.
  bool outdoes(int position, pg::Value left, pg::Value right);

  const SubtotalPlan& subtotal_plan_;
  // By position in the group.
  std::vector<FmgrInfo> orderings_;
};

}  // namespace late_arrival::delta
