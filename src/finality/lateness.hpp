// Whether a write came more than late_after days after the period of a mart date had ended.
#pragma once

#include <map>
#include <optional>

#include "finality/rules.hpp"

namespace late_arrival::finality {

class Lateness {
 public:
  // It can be asked about those dates.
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
