// The level: the final figure that a period should have, to judge by the periods before it.
//
// If the last weeks ended near 50 a day, and Sundays have half as much as other days, then the
// level of this Sunday is about 27.  It stands in for a period's own rows while few of them have
// come.
#pragma once

#include <span>
#include <vector>

namespace late_arrival::inline core {

// What is known of one period: its figure so far, and what share of the final figure that should
// be.
struct Progress {
  double so_far;
  double share;
};

// Two opinions on the level, each with one value for each period.
struct Levels {
  // Follows the latest periods closely, and assumes no growth.
  std::vector<double> quick;
  // Averages over more periods, and continues their growth or decline.
  std::vector<double> trending;
};

// The periods are in order.  `cycle` is 7 for days, and otherwise 1.  In learning how busy each
// weekday is, a period counts `decay` times as much as the next one, and each weekday is drawn
// towards the average as if `caution` average days had been seen too.
Levels levels_of(std::span<const Progress> periods, int cycle, double decay, double caution);

}  // namespace late_arrival::inline core
