#include "core/level.hpp"

#include <algorithm>
#include <cmath>

namespace late_arrival::inline core {
namespace {

// A complete period moves a level 1 / (1 + inertia) of the way to its own figure.
constexpr double kQuickInertia = 1.5;
constexpr double kTrendingInertia = 4;
// Growth is measured between two spans of this many complete periods.
constexpr double kDaysInSpan = 14;
constexpr double kLongerPeriodsInSpan = 5;
// A greater change from one span to the next is a jump, and is not expected to repeat.
constexpr double kMostGrowth = 2;

// How busy each place in the cycle is, where 1 is average.  Each day is compared with the week
// around it, so that a trend is not taken for a rhythm.  Place 0 is that of the first period.
std::vector<double> rhythm_of(std::span<const Progress> periods, int cycle, double decay,
                              double caution) {
  std::vector<double> rhythm(cycle, 1);
  const auto count = static_cast<int>(periods.size());
  if (cycle == 1 || count < cycle) return rhythm;

  std::vector<double> actual(cycle);
  std::vector<double> usual(cycle);
  Progress all{};
  double weight = 1;
  for (int at = count - 1; at >= 0; --at) {
    weight *= decay;
    Progress week{};
    for (const Progress& day : periods.subspan(std::clamp(at - cycle / 2, 0, count - cycle), cycle))
      week = {week.so_far + std::abs(day.so_far), week.share + day.share};
    if (week.share == 0) continue;
    const double share = weight * periods[at].share;
    actual[at % cycle] += weight * std::abs(periods[at].so_far);
    usual[at % cycle] += share * week.so_far / week.share;
    all = {all.so_far + share * week.so_far / week.share, all.share + share};
  }
  if (all.so_far == 0) return rhythm;
  const double prior = caution * all.so_far / all.share;
  for (int place = 0; place < cycle; ++place)
    rhythm[place] = (actual[place] + prior) / (usual[place] + prior);
  return rhythm;
}

struct Trend {
  // From one period to the next.
  double factor = 1;
  // It is not continued past this position, however many periods have no rows yet.
  double until = 0;
};

Trend trend_of(std::span<const Progress> periods, std::span<const double> rhythm) {
  struct Span {
    double amount = 0;
    // How many complete and average periods that amount is worth.
    double evidence = 0;
    double positions = 0;

    [[nodiscard]] double level() const { return amount / evidence; }
    [[nodiscard]] double middle() const { return positions / evidence; }
  };
  const double length = rhythm.size() > 1 ? kDaysInSpan : kLongerPeriodsInSpan;
  Span later;
  Span earlier;
  for (std::size_t at = periods.size(); at > 0 && earlier.evidence < length; --at) {
    const double evidence = periods[at - 1].share * rhythm[(at - 1) % rhythm.size()];
    Span& span = later.evidence < length ? later : earlier;
    span.amount += std::abs(periods[at - 1].so_far);
    span.evidence += evidence;
    span.positions += evidence * static_cast<double>(at - 1);
  }
  if (later.amount == 0 || earlier.amount == 0 || earlier.evidence < length / 2) return {};
  const double apart = later.middle() - earlier.middle();
  const double growth = std::clamp(later.level() / earlier.level(), 1 / kMostGrowth, kMostGrowth);
  return {std::pow(growth, 1 / apart), later.middle() + 2 * apart};
}

// A period that is far from complete says little, and so hardly moves the level.
std::vector<double> smoothed(std::span<const Progress> periods, std::span<const double> rhythm,
                             double full_inertia, Trend trend) {
  std::vector<double> levels;
  levels.reserve(periods.size());
  double level = 0;
  double inertia = 0;
  for (const Progress& period : periods) {
    const double busy = rhythm[levels.size() % rhythm.size()];
    if (static_cast<double>(levels.size()) < trend.until) level *= trend.factor;
    levels.push_back(level * busy);
    const double evidence = period.share * busy;
    if (evidence + inertia > 0) level += (period.so_far - evidence * level) / (evidence + inertia);
    inertia = std::min(inertia + evidence, full_inertia);
  }
  return levels;
}

}  // namespace

Levels levels_of(std::span<const Progress> periods, int cycle, double decay, double caution) {
  const std::vector<double> rhythm = rhythm_of(periods, cycle, decay, caution);
  return {smoothed(periods, rhythm, kQuickInertia, {}),
          smoothed(periods, rhythm, kTrendingInertia, trend_of(periods, rhythm))};
}

}  // namespace late_arrival::inline core
