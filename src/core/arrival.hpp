// What came for one business date on one day: the input of the estimates of what is still to come.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

// Both days are finite.  The amount is negative where rows were deleted or revised downwards.
struct Arrival {
  Day date;
  Day arrived;
  double amount;

  // A row that arrives before its date counts only from that date.
  [[nodiscard]] bool is_known_by(Day day) const { return arrived <= day && date <= day; }
};

// A sum of amounts of both signs.  Where they cancel, it drops the digits that only rounding made:
// in doubles, 0.1 + 0.2 - 0.3 is not zero.
class Balance {
 public:
  void add(double amount) {
    sum_ += amount;
    largest_ = std::max(largest_, std::abs(amount));
  }
  [[nodiscard]] double value() const;

 private:
  long double sum_ = 0;
  double largest_ = 0;
};

// What had arrived by `as_of`, without the dates that had been purged by then.
//
// A job that deletes each date after 90 days must not teach that every figure ends at zero.  So if
// nine in ten of the oldest dates, and at least three, once had rows and have nothing now, they are
// all left out.  So is the next date if it has fallen, since the purge may have cut through it.
std::vector<Arrival> history_by(Day as_of, std::span<const Arrival> arrivals);

}  // namespace late_arrival::inline core
