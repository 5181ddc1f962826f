#include "core/nowcast.hpp"

#include <algorithm>
#include <cmath>

#include "core/track_record.hpp"

namespace late_arrival::inline core {
namespace {

// A forecast lists this many periods, or more if over this share of the next one is unsettled.
constexpr int kFewestAges = 14;
constexpr double kSettled = 0.0101;
// A backtest reports on this many ages at most, and makes this many estimates at most.
constexpr int kMostTestedAges = 60;
constexpr int kMostEstimates = 18'000;

// Whether figures have only ever grown, or only ever fallen, up to some moment.
struct Directions {
  bool has_risen = false;
  bool has_fallen = false;

  void add(const ArrivalTriangle& triangle, int moment) {
    for (int age = 0; age <= std::min(moment, triangle.oldest_age()); ++age) {
      const double change = triangle.step(moment - age, age);
      has_risen |= change > 0;
      has_fallen |= change < 0;
    }
  }
  // A count that never falls cannot end below where it stands.
  [[nodiscard]] double allow(double change) const {
    return (change < 0 ? has_fallen : has_risen) ? change : 0;
  }
};

// Goes through a triangle's moments in order, and can give the forecast of the one that it is at.
class Replay {
 public:
  Replay(const ArrivalTriangle& triangle, const ForecastOptions& options)
      : triangle_{triangle}, options_{options}, projector_{triangle}, record_{triangle} {}

  // Only the projections that the forecast of that moment needs are made on the way.
  void advance_to(int moment) {
    while (moment_ < moment) {
      options_.poll();
      projector_.advance(options_.is_unfinished && moment_ + 2 == triangle_.periods());
      directions_.add(triangle_, ++moment_);
      has_projection_ = moment_ >= moment - TrackRecord::kMemory && projector_.can_project();
      if (has_projection_) record_.add(projector_.project());
    }
  }

  [[nodiscard]] int settling_age() const {
    return has_projection_ ? record_.latest().age_within(kSettled) : 0;
  }

  // By age, for the youngest periods.
  [[nodiscard]] std::vector<Forecast> forecasts(int ages) const {
    ages = std::min(ages, moment_ + 1);
    std::vector<Forecast> forecasts;
    forecasts.reserve(ages);
    for (int age = 0; age < ages; ++age)
      forecasts.push_back(
          {triangle_.date_of(moment_ - age), triangle_.actual(moment_ - age, age), {}, {}});
    if (!has_projection_ || !record_.latest().is_founded) return forecasts;

    int age = 0;
    for (const auto& [rest, margin] : record_.remainders(ages, options_.level)) {
      Forecast& forecast = forecasts[age];
      const double came_since = triangle_.at(moment_ - age, age) -
                                triangle_.at(moment_ - age, age - record_.latest().outage);
      const auto after = [&](double change) {
        return forecast.so_far + directions_.allow(change - came_since);
      };
      forecast.expected = after(rest);
      if (margin) forecast.interval = {after(rest - *margin), after(rest + *margin)};
      ++age;
    }
    return forecasts;
  }

 private:
  const ArrivalTriangle& triangle_;
  const ForecastOptions& options_;
  Projector projector_;
  TrackRecord record_;
  Directions directions_;
  int moment_ = -1;
  bool has_projection_ = false;
};

void compare(const Forecast& forecast, double final, Accuracy& accuracy) {
  if (!forecast.expected || !std::isfinite(final)) return;
  ++accuracy.estimates;
  accuracy.final += std::abs(final);
  accuracy.raw_error += std::abs(forecast.so_far - final);
  accuracy.error += std::abs(*forecast.expected - final);
  if (!forecast.interval) return;
  ++accuracy.intervals;
  const double rounding = std::abs(final) * 1e-12;
  if (forecast.interval->low - rounding <= final && final <= forecast.interval->high + rounding)
    ++accuracy.covered;
}

}  // namespace

std::vector<Forecast> nowcast(std::span<const Arrival> arrivals, const ForecastOptions& options) {
  const ArrivalTriangle triangle{arrivals, ArrivalTriangle::grid_of(arrivals, options.as_of),
                                 options.as_of};
  const int now = triangle.periods() - 1;
  Replay replay{triangle, options};
  replay.advance_to(now);
  std::vector<Forecast> forecasts = replay.forecasts(std::max(kFewestAges, replay.settling_age()));
  for (int age = 0; age < std::ssize(forecasts); ++age) {
    if (triangle.is_spoilt(now - age, age))
      forecasts[age] = {forecasts[age].date, triangle.total(now - age), {}, {}};
  }
  std::ranges::reverse(forecasts);
  return forecasts;
}

std::vector<Accuracy> backtest(std::span<const Arrival> arrivals, const ForecastOptions& options) {
  std::vector<Accuracy> accuracies(kFewestAges);
  Day last_arrival = kOpenStart;
  Day last_date = kOpenStart;
  for (const Arrival& arrival : arrivals) {
    if (!arrival.is_known_by(options.as_of)) continue;
    last_arrival = std::max({last_arrival, arrival.arrived, arrival.date});
    last_date = std::max(last_date, arrival.date);
  }
  if (last_date == kOpenStart) return accuracies;

  const DateGrid grid = ArrivalTriangle::grid_of(arrivals, options.as_of);
  const ArrivalTriangle triangle{arrivals, grid,
                                 grid.date_of(grid.period_of(last_arrival) + 1) - 1};
  const int now = triangle.periods() - 1;
  const int last = now - static_cast<int>(grid.period_of(last_arrival) - grid.period_of(last_date));

  Replay ahead{triangle, options};
  ahead.advance_to(last);
  const int settling_age = std::min(ahead.settling_age(), last / 3);
  const int ages = std::clamp(settling_age, kFewestAges, kMostTestedAges);
  accuracies.resize(ages);

  Replay replay{triangle, options};
  for (int moment = std::max(last + 1 - kMostEstimates / ages, 0); moment <= last; ++moment) {
    replay.advance_to(moment);
    int age = 0;
    for (const Forecast& forecast : replay.forecasts(ages)) {
      const int period = moment - age;
      if (now - period >= settling_age) compare(forecast, triangle.total(period), accuracies[age]);
      ++age;
    }
  }
  return accuracies;
}

}  // namespace late_arrival::inline core
