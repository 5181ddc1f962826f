#include "core/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace late_arrival::inline core {
namespace {

// A step is judged by this many earlier periods, which for days include the last month's end.
constexpr int kPeersOfStep = 40;
constexpr int kFewestPeers = 10;
constexpr double kFarAboveSteps = 5.01;
constexpr double kFarAboveFigures = 1.501;

// The size above which a period's figure is unusual: half as much again as the ninth decile.
double ceiling_of(std::span<const double> figures) {
  std::vector<double> sizes;
  for (const double figure : figures) {
    if (figure != 0) sizes.push_back(std::abs(figure));
  }
  if (std::ssize(sizes) < kFewestPeers) return std::numeric_limits<double>::infinity();
  const auto decile = sizes.begin() + std::ssize(sizes) * 9 / 10 - 1;
  std::ranges::nth_element(sizes, decile);
  return *decile * kFarAboveFigures;
}

}  // namespace

void tame_outliers(std::span<double> steps, int ages) {
  // Steps are compared with the untamed ones, so that a lasting jump in volume is cut down only
  // once.
  const std::vector<double> untamed{steps.begin(), steps.end()};
  const auto place = [&](int period, int age) { return std::size_t{1} * period * ages + age; };
  std::vector<double> figures(steps.size() / ages);
  // The same without the cuts.  A step that undoes a freak one is cut down too.
  std::vector<double> untamed_figures(figures.size());
  for (int moment = 0; moment < std::ssize(figures); ++moment) {
    const int first = std::max(moment - kPeersOfStep, 0);
    const double ceiling = ceiling_of(std::span{figures}.subspan(first, moment - first));
    for (int age = 0; age < ages && age <= moment; ++age) {
      const int period = moment - age;
      double& step = steps[place(period, age)];
      const double before = std::exchange(untamed_figures[period], untamed_figures[period] + step);
      const bool is_unusual = std::max(std::abs(before), std::abs(before + step)) > ceiling;
      if (step != 0 && period >= kFewestPeers && is_unusual) {
        double largest = 0;
        for (int peer = std::max(period - kPeersOfStep, 0); peer < period; ++peer)
          largest = std::max(largest, std::abs(untamed[place(peer, age)]));
        if (std::abs(step) > largest * kFarAboveSteps) step = std::copysign(largest, step);
      }
      figures[period] += step;
    }
  }
}

}  // namespace late_arrival::inline core
