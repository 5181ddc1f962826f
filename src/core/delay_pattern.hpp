// The pattern of delays: what share of its final figure a date has at each age.
//
// It is the chain ladder, learnt one diagonal of the triangle at a time.  If the dates that have
// reached age 2 had 90 at age 1 and 100 at age 2, then age 1 has 0.9 of the share of age 2.  The
// oldest age that enough dates have reached has a share of 1.
//
// Delays change over time, so a diagonal counts less as it gets older.  And they often depend on
// the weekday, so for daily dates each weekday has sums of its own.
#pragma once

#include <vector>

#include "core/arrival_triangle.hpp"

namespace late_arrival::inline core {

class DelayPattern {
 public:
  // After `half_life` periods, a diagonal counts half as much.
  DelayPattern(const ArrivalTriangle& triangle, double half_life);

  // Adds a moment's diagonal, for the periods from `first_period` on.
  void learn(int moment, int first_period);

  // The shares for ages 0 to `oldest`, of the periods that have this place in the cycle (a
  // weekday). They are drawn towards those of all periods, as if `caution` average periods had been
  // seen too.
  [[nodiscard]] std::vector<double> shares(int oldest, int place, double caution) const;
  // For ages 0 to `oldest`: how much will still come or go after that age, as a share of the final
  // figure.  Revisions up and down both count.
  [[nodiscard]] std::vector<double> unsettled(int oldest) const;

  [[nodiscard]] double decay() const { return decay_; }

 private:
  // Weighted sums over the periods that have reached some age.
  struct Sums {
    // What they had one period earlier, and what they had at this age.
    double before = 0;
    double after = 0;
    // The sum of the absolute differences between the two.
    double moved = 0;
    double periods = 0;
  };

  const ArrivalTriangle& triangle_;
  double decay_;
  // By age.
  std::vector<Sums> pooled_;
  // By age, and then by place in the cycle.
  std::vector<Sums> by_place_;
};

}  // namespace late_arrival::inline core
