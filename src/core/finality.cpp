#include "core/finality.hpp"

#include <algorithm>

namespace late_arrival::inline core {

bool Finality::is_closed_through(Day day) const {
  return DateSet{DayRange{kOpenStart, day}}.without(closed).empty();
}

bool Finality::is_past_horizon(Day period_end, Day today) const {
  if (aged.contains(period_end)) return true;
  Day counted_from = period_end;
  for (const auto& [days, on] : reopenings) {
    if (days.first <= period_end && period_end <= days.last)
      counted_from = std::max(counted_from, on);
  }
  return horizon && today - counted_from > *horizon;
}

void Finality::set_horizon(std::optional<std::int32_t> days, Day today) {
  if (horizon && (!days || *days > *horizon)) {
    DateSet past{DayRange{kOpenStart, today - *horizon - 1}};
    for (const Reopening& reopening : reopenings) {
      if (today - reopening.on <= *horizon) past = past.without(DateSet{reopening.days});
    }
    aged.add(past);
  }
  horizon = days;
}

void Finality::reopen(DayRange days, Day today) {
  closed = closed.without(DateSet{days});
  aged = aged.without(DateSet{days});
  std::erase_if(reopenings, [&](const Reopening& earlier) {
    return earlier.days.first >= days.first && earlier.days.last <= days.last;
  });
  reopenings.push_back({days, today});
}

}  // namespace late_arrival::inline core
