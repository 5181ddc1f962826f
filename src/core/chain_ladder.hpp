// The volume-weighted chain ladder: how much of a date has arrived, to judge by older dates.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/arrival.hpp"

namespace late_arrival::inline core {

struct Estimate {
  Day date;
  double so_far;
  std::optional<double> expected;
  std::optional<double> fraction;
};

struct LadderOptions {
  Day as_of{};
  // Dates from before the first arrival were not watched from their start, so the pattern of
  // delays is not learnt from them.  This many days just before it are trusted all the same.
  std::int64_t grace = 0;
  // Called at every step, and may throw.
  std::function<void()> poll = [] {};
};

// An estimate for each date that had an arrival by `as_of`, and for the empty dates after the last
// of those, in order of date.  The cost follows the number of arrivals, not the span of their days.
std::vector<Estimate> chain_ladder(std::span<const Arrival> arrivals, const LadderOptions& options);

}  // namespace late_arrival::inline core
