// The regular step between a source's business dates: a day, a week, a month and so on.
//
// A source whose dates are 2, 9 and 16 March has a grid of Saturdays.  Each date of the grid begins
// a period, which lasts until the next one, so 12 March lies in the period of 9 March.  Periods are
// numbered in order, from an arbitrary start.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

class DateGrid {
 public:
  // The widest step that nine in ten of the dates follow, or else a day.  The dates are distinct,
  // finite and in order.
  static DateGrid fitted_to(std::span<const Day> dates);

  [[nodiscard]] bool is_daily() const { return step_ == Period{0, 1}; }
  [[nodiscard]] Day date_of(std::int64_t period) const;
  [[nodiscard]] std::int64_t period_of(Day day) const;

 private:
  static std::optional<DateGrid> loosely_fitted_to(std::span<const Day> dates);

  DateGrid(Day anchor, Period step, bool has_month_ends = false)
      : anchor_{anchor}, step_{step}, has_month_ends_{has_month_ends} {}

  // The date of period 0.
  Day anchor_;
  // Either months or days.
  Period step_;
  // Whether each date is the last of its month.
  bool has_month_ends_;
};

}  // namespace late_arrival::inline core
