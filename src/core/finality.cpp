#include "core/finality.hpp"

#include <algorithm>

namespace late_arrival::inline core {

bool Finality::is_past_horizon(Day period_end, Day today) const {
  if (period_end <= aged_through) return true;
  Day counted_from = period_end;
  for (const Reopening& reopening : reopenings) {
    if (reopening.from <= period_end) counted_from = std::max(counted_from, reopening.on);
  }
  return horizon && today - counted_from > *horizon;
}

void Finality::set_horizon(std::optional<std::int32_t> days, Day today) {
  if (horizon && (!days || *days > *horizon)) {
    Day aged = today - *horizon - 1;
    for (const Reopening& reopening : reopenings) {
      if (today - reopening.on <= *horizon) aged = std::min(aged, reopening.from - 1);
    }
    aged_through = std::max(aged_through, aged);
  }
  horizon = days;
}

void Finality::reopen(Day from, Day today) {
  closed_through = std::min(closed_through, from - 1);
  aged_through = std::min(aged_through, from - 1);
  std::erase_if(reopenings, [&](const Reopening& earlier) { return earlier.from >= from; });
  reopenings.push_back({from, today});
}

}  // namespace late_arrival::inline core
