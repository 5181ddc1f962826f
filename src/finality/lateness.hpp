// Tells whether a write came more than late_after days after the period of a mart date had ended.
// A change that such a write causes is a restatement.  With late_after = 2, a write on 3 April is
// late for the month of March, and one on 2 April is not.
#pragma once

#include <map>
#include <optional>

#include "finality/rules.hpp"

namespace late_arrival::finality {

class Lateness {
 public:
  // is_late() may be called only for a date in `dates`.
  Lateness(const mart::MartPlan& plan, const Rules& rules, const DateSet& dates)
      : plan_{plan}, rules_{rules}, dates_{dates} {}

  bool is_late(Day date, const journal::Mark& mark);

 private:
  Day period_end(Day date);

  const mart::MartPlan& plan_;
  const Rules& rules_;
  const DateSet& dates_;
  std::map<TableId, std::int32_t> late_after_;
  bool has_tried_periods_ = false;
  std::optional<MartPeriods> periods_;
};

}  // namespace late_arrival::finality
