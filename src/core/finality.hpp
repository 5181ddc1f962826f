// When a period's figures stop changing.  A period is known here by its last day.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

struct Finality {
  // From this day on, the horizon counts again from the day of the reopening.
  struct Reopening {
    Day from;
    Day on;
  };

  std::optional<std::int32_t> horizon;
  Day closed_through = kOpenStart;
  // What had passed a horizon that has since been lengthened or removed.
  Day aged_through = kOpenStart;
  std::vector<Reopening> reopenings = {};

  [[nodiscard]] bool is_closed(Day period_end) const { return period_end <= closed_through; }
  [[nodiscard]] bool is_past_horizon(Day period_end, Day today) const;
  [[nodiscard]] bool is_final(Day period_end, Day today) const {
    return is_closed(period_end) || is_past_horizon(period_end, today);
  }

  // Whether any period can be final, now or in time.
  [[nodiscard]] bool applies() const {
    return horizon || closed_through != kOpenStart || aged_through != kOpenStart;
  }

  // What is final stays final.
  void set_horizon(std::optional<std::int32_t> days, Day today);
  void reopen(Day from, Day today);
};

}  // namespace late_arrival::inline core
