// When a period's figures stop changing.  A period is known here by its last day.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/date_set.hpp"

namespace late_arrival::inline core {

struct Finality {
  // On these days, the horizon counts again from the day of the reopening.
  struct Reopening {
    DayRange days;
    Day on;
  };

  std::optional<std::int32_t> horizon;
  DateSet closed = {};
  // What had passed a horizon that has since been lengthened or removed.
  DateSet aged = {};
  std::vector<Reopening> reopenings = {};

  [[nodiscard]] bool is_closed(Day period_end) const { return closed.contains(period_end); }
  // Whether no day up to that one is open.
  [[nodiscard]] bool is_closed_through(Day day) const;
  [[nodiscard]] bool is_past_horizon(Day period_end, Day today) const;
  [[nodiscard]] bool is_final(Day period_end, Day today) const {
    return is_closed(period_end) || is_past_horizon(period_end, today);
  }

  // Whether the day is final whatever the horizon says, and whether any is.
  [[nodiscard]] bool is_settled(BusinessDate day) const {
    return closed.contains(day) || aged.contains(day);
  }
  [[nodiscard]] bool has_settled_days() const { return !closed.empty() || !aged.empty(); }
  // Whether any period can be final, now or in time.
  [[nodiscard]] bool applies() const { return horizon || has_settled_days(); }

  void close(Day through) { closed.add(DayRange{kOpenStart, through}); }
  // What is final stays final.
  void set_horizon(std::optional<std::int32_t> days, Day today);
  void reopen(DayRange days, Day today);
};

}  // namespace late_arrival::inline core
