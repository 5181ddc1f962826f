// When a period's figures become final: when the period is closed, or when more than `horizon` days
// have passed since its last day.  With a horizon of 10, March is final from 11 April on.  The
// functions here identify a period by its last day.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/date_set.hpp"

namespace late_arrival::inline core {

struct Finality {
  // `days` were reopened on the day `on`.  Their horizon counts from then, if that is later than
  // the end of their period.
  struct Reopening {
    DayRange days;
    Day on;
  };

  std::optional<std::int32_t> horizon;
  DateSet closed = {};
  // Days that had passed the horizon before it was lengthened or removed.  They stay final.
  DateSet aged = {};
  std::vector<Reopening> reopenings = {};

  [[nodiscard]] bool is_closed(Day period_end) const { return closed.contains(period_end); }
  // Whether every day up to and including that one is closed.
  [[nodiscard]] bool is_closed_through(Day day) const;
  [[nodiscard]] bool is_past_horizon(Day period_end, Day today) const;
  [[nodiscard]] bool is_final(Day period_end, Day today) const {
    return is_closed(period_end) || is_past_horizon(period_end, today);
  }

  // Whether the day is final whatever the current horizon says, and whether any day is.
  [[nodiscard]] bool is_settled(BusinessDate day) const {
    return closed.contains(day) || aged.contains(day);
  }
  [[nodiscard]] bool has_settled_days() const { return !closed.empty() || !aged.empty(); }
  // Whether any period is final or can become so.
  [[nodiscard]] bool applies() const { return horizon || has_settled_days(); }

  void close(Day through) { closed.add(DayRange{kOpenStart, through}); }
  // Changes the horizon.  Days that have passed the old one stay final.
  void set_horizon(std::optional<std::int32_t> days, Day today);
  void reopen(DayRange days, Day today);
};

}  // namespace late_arrival::inline core
