#include "core/delay_pattern.hpp"

#include <algorithm>
#include <cmath>

namespace late_arrival::inline core {
namespace {

// Amounts of both signs can add up to nearly nothing, and a ratio of such sums means little.
constexpr double kLargestShare = 10;

double ratio_of(double before, double after) {
  return after != 0 ? std::clamp(before / after, 0.0, kLargestShare) : 1;
}

}  // namespace

DelayPattern::DelayPattern(const ArrivalTriangle& triangle, double half_life)
    : triangle_{triangle},
      decay_{std::exp2(-1 / half_life)},
      pooled_(triangle.oldest_age() + 1),
      by_place_(pooled_.size() * triangle.cycle()) {}

void DelayPattern::learn(int moment, int first_period) {
  const int cycle = triangle_.cycle();
  const double decay_in_cycle = std::pow(decay_, cycle);
  for (int age = 0; age <= std::min(triangle_.oldest_age(), moment - first_period); ++age) {
    const int period = moment - age;
    if (triangle_.is_spoilt(period, age)) continue;
    const double before = triangle_.at(period, age - 1);
    const double after = triangle_.at(period, age);
    const auto add_to = [&](Sums& sums, double decay) {
      sums = {sums.before * decay + before, sums.after * decay + after,
              sums.moved * decay + std::abs(after - before), sums.periods * decay + 1};
    };
    add_to(pooled_[age], decay_);
    add_to(by_place_[age * cycle + period % cycle], decay_in_cycle);
  }
}

std::vector<double> DelayPattern::shares(int oldest, int place, double caution) const {
  std::vector<double> shares(oldest + 1, 1);
  for (int age = std::min(oldest, triangle_.oldest_age()); age > 0; --age) {
    const Sums& all = pooled_[age];
    const Sums& own = by_place_[age * triangle_.cycle() + place];
    const double weight = all.periods > 0 ? caution / all.periods : 0;
    const double ratio = ratio_of(own.before + weight * all.before, own.after + weight * all.after);
    shares[age - 1] = std::min(shares[age] * ratio, kLargestShare);
  }
  return shares;
}

std::vector<double> DelayPattern::unsettled(int oldest) const {
  std::vector<double> unsettled(oldest + 1, 0);
  double share = 1;
  for (int age = std::min(oldest, triangle_.oldest_age()); age > 0; --age) {
    const Sums& all = pooled_[age];
    unsettled[age - 1] =
        unsettled[age] + (all.after != 0 ? share * all.moved / std::abs(all.after) : 0);
    share = std::min(share * ratio_of(all.before, all.after), kLargestShare);
  }
  return unsettled;
}

}  // namespace late_arrival::inline core
