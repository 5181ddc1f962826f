#include "core/chain_ladder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace late_arrival::inline core {
namespace {

constexpr std::size_t kFewestDates = 3;
// The method takes the oldest date for complete, which it is not while it grows faster than this.
constexpr long double kMostFinalGrowth = 0.3;
// A sum this small beside its terms is what rounding leaves of zero.
constexpr long double kRounding = 1e-15;

// A source that has been quiet for more dates than this, and more than it has, has ended.
constexpr std::int64_t kLongestPause = 100;

using Totals = std::map<Day, Balance>;

std::int64_t lag_of(const Arrival& arrival) {
  return std::max<std::int64_t>(arrival.arrived - arrival.date, 0);
}

// The first date to learn from.  Where nothing ever comes sooner than some lag, the dates within
// that lag of the first arrival have missed nothing.
Day first_watched(std::span<const Arrival> arrivals, const LadderOptions& options) {
  Day first_arrival = kOpenEnd;
  std::int64_t shortest_lag = number_of(kOpenEnd);
  for (const Arrival& arrival : arrivals) {
    if (arrival.arrived > options.as_of) continue;
    first_arrival = std::min(first_arrival, arrival.arrived);
    shortest_lag = std::min(shortest_lag, lag_of(arrival));
  }
  return first_arrival - std::max(options.grace, shortest_lag);
}

// The triangle, reduced to the two sums for each lag that its factors need.
struct Development {
  // What came with this lag.
  long double added = 0;
  // The total of the date that is this old, and so says nothing of longer lags.
  long double leaving = 0;
};

struct Triangle {
  std::map<std::int64_t, Development> steps;
  std::size_t dates = 0;
};

Triangle triangle_of(std::span<const Arrival> arrivals, const Totals& totals,
                     const LadderOptions& options) {
  const Day first = first_watched(arrivals, options);
  const auto teaches = [&](Day date) {
    return date >= first && date <= options.as_of && std::isfinite(totals.at(date).value());
  };

  Triangle triangle;
  for (const Arrival& arrival : arrivals) {
    options.poll();
    if (arrival.arrived > options.as_of || !teaches(arrival.date)) continue;
    triangle.steps[lag_of(arrival)].added += arrival.amount;
  }
  for (const auto& [date, total] : totals) {
    options.poll();
    if (!teaches(date)) continue;
    triangle.steps[options.as_of - date].leaving = total.value();
    ++triangle.dates;
  }
  return triangle;
}

// The share of a date's final amount that has come, by the date's age.
class Pattern {
 public:
  Pattern(const Triangle& triangle, const std::function<void()>& poll) {
    if (triangle.dates < kFewestDates) return;

    // Walking down the lags, `volume` is what the dates at least this old had by this lag.
    long double volume = 0;
    long double magnitude = 0;
    long double fraction = 1;
    for (auto step = triangle.steps.rbegin(); step != triangle.steps.rend(); ++step) {
      poll();
      const auto [added, leaving] = step->second;
      fraction_from_.emplace(step->first, static_cast<double>(fraction));
      if (step->first == 0) return;

      magnitude += std::abs(leaving) + std::abs(added);
      const auto rounded = [&](long double sum) {
        return std::abs(sum) <= magnitude * kRounding ? 0 : sum;
      };
      const long double after = rounded(volume + leaving);
      volume = rounded(after - added);
      if (added == 0) continue;

      const bool is_oldest = step == triangle.steps.rbegin();
      if (is_oldest && std::abs(added) > std::abs(volume) * kMostFinalGrowth) {
        fraction_from_.clear();
        return;
      }
      // A total that vanishes or changes sign gives no factor for the younger dates.
      if (after == 0 || volume / after < 0) return;
      fraction *= volume / after;
    }
    fraction_from_.emplace(0, static_cast<double>(fraction));
  }

  [[nodiscard]] std::optional<double> at(std::int64_t age) const {
    const auto next = fraction_from_.upper_bound(age);
    if (next == fraction_from_.begin()) return std::nullopt;
    return std::prev(next)->second;
  }

 private:
  // Each holds from its age up to the next.
  std::map<std::int64_t, double> fraction_from_;
};

// The dates between the last one with an arrival and `as_of`, at the source's usual step: a day, a
// week, or a month.
std::vector<Day> empty_dates_after(const Totals& totals, Day as_of) {
  std::vector<std::int64_t> gaps;
  std::optional<Day> last;
  for (auto date = totals.begin(); date != totals.upper_bound(as_of); ++date) {
    if (last) gaps.push_back(date->first - *last);
    last = date->first;
  }
  if (!last || gaps.empty()) return {};
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::ranges::nth_element(gaps, middle);
  const bool is_monthly = *middle >= 28 && *middle <= 31 && to_civil(*last).day == 1;

  std::vector<Day> dates;
  for (std::int64_t steps = 1; steps <= std::max<std::int64_t>(std::ssize(gaps), kLongestPause) + 1;
       ++steps) {
    const Day date = is_monthly ? add_months(*last, steps) : *last + steps * *middle;
    if (date >= as_of) return dates;
    dates.push_back(date);
  }
  return {};
}

}  // namespace

std::vector<Estimate> chain_ladder(std::span<const Arrival> arrivals,
                                   const LadderOptions& options) {
  Totals totals;
  for (const Arrival& arrival : arrivals) {
    options.poll();
    if (arrival.arrived <= options.as_of) totals[arrival.date].add(arrival.amount);
  }
  const Pattern pattern{triangle_of(arrivals, totals, options), options.poll};

  std::vector<Estimate> estimates;
  estimates.reserve(totals.size());
  for (const auto& [date, total] : totals) {
    options.poll();
    Estimate estimate{date, total.value(), {}, pattern.at(options.as_of - date)};
    if (estimate.fraction > 0) estimate.expected = estimate.so_far / *estimate.fraction;
    estimates.push_back(estimate);
  }
  // Nothing times any factor is nothing, which would be no estimate.
  for (const Day date : empty_dates_after(totals, options.as_of))
    estimates.push_back({date, 0, {}, pattern.at(options.as_of - date)});
  std::ranges::sort(estimates, {}, &Estimate::date);
  return estimates;
}

}  // namespace late_arrival::inline core
