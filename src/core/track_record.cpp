#include "core/track_record.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace late_arrival::inline core {
namespace {

// An outcome is known well enough once under a quarter of what was unsettled is still unsettled.
constexpr double kStillUnsettled = 0.24;
// Guesses from a history too short to show them count only until there are this many outcomes.
constexpr std::size_t kMostUnfoundedOutcomes = 10;
// The guesses are weighed by their errors at this many ages.
constexpr int kAgesToWeigh = 16;
// A weight falls with this power of the error.
constexpr double kSharpness = 20;
constexpr std::array kSharesToKeep{0.0, 0.5, 1.0};
// Nearby ages are pooled until there are this many outcomes.
constexpr std::size_t kEnoughOutcomes = 20;
// With fewer than this there is no margin.
constexpr std::size_t kFewestOutcomes = 4;
// An outcome counts half as much as one that is this many periods younger.
constexpr double kOutcomesHalfLife = 20;

constexpr Guesses kNothingToCome{};

const Guesses& guesses_at(const Projection& projection, int age) {
  return age < std::ssize(projection.remainders) ? projection.remainders[age] : kNothingToCome;
}

template <std::size_t kSize>
double weighted(const std::array<double, kSize>& values, const std::array<double, kSize>& weights) {
  return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
}

// Weights that add up to 1.  Picking the single best would let a forecast jump when two errors are
// nearly equal.  Errors far below the unit come from rounding, and are all alike.
template <std::size_t kSize>
std::array<double, kSize> weights_for(std::array<double, kSize> errors, double unit) {
  const double rounding = unit * 1e-6;
  const double least = std::ranges::min(errors) + rounding;
  for (double& error : errors)
    error = least > 0 ? std::pow(least / (error + rounding), kSharpness) : 1;
  const double sum = std::accumulate(errors.begin(), errors.end(), 0.0);
  for (double& weight : errors) weight /= sum;
  return errors;
}

// How large an error is to be expected, up to a factor that the past errors supply.  It lets errors
// of busy and of quiet periods be compared.  The terms stand for one stray row, for chance in the
// number of rows, for a change in the delays, and for a revision of what has come.
double spread_of(double so_far, double remainder, double unit) {
  return std::hypot(unit * std::sqrt(1 + std::abs(remainder / unit)), 0.25 * remainder,
                    0.01 * (so_far + remainder));
}

struct WeightedError {
  double size;
  double weight;
};

// The size that the share `level` of further errors should not exceed.  The next error may be
// larger than all of these, so it gets a weight too; past the largest, the tail is taken to be
// exponential.
double quantile_of(std::vector<WeightedError> errors, double level) {
  std::ranges::stable_sort(errors, {}, &WeightedError::size);
  double sum = 0;
  double squares = 0;
  for (const WeightedError& error : errors) {
    sum += error.weight;
    squares += error.weight * error.weight;
  }
  const double total = sum + squares / sum;
  double wanted = level * total;
  double smaller = 0;
  for (const auto& [size, weight] : errors) {
    if (wanted <= weight) return std::lerp(smaller, size, wanted / weight);
    wanted -= weight;
    smaller = size;
  }
  return smaller * std::log1p(-level) / std::log1p(-sum / total);
}

// What the weighted guesses said of one period at one age, and what came.
struct Trial {
  double guessed;
  double actual;
  double spread;
  double weight;
};
using TrialsByAge = std::vector<std::vector<Trial>>;

// An age, and as many of its neighbours on both sides as it takes to have enough trials.
std::vector<int> ages_around(int age, const TrialsByAge& trials) {
  std::vector<int> ages{age};
  std::size_t count = trials[age].size();
  for (int apart = 1; apart < std::ssize(trials) && count < kEnoughOutcomes; ++apart) {
    for (const int near : {age - apart, age + apart}) {
      if (near < 0 || near >= std::ssize(trials)) continue;
      ages.push_back(near);
      count += trials[near].size();
    }
  }
  return ages;
}

double share_to_keep(int age, const TrialsByAge& trials, double unit) {
  std::array<double, kSharesToKeep.size()> errors{};
  for (const int near : ages_around(age, trials)) {
    for (const Trial& trial : trials[near]) {
      for (std::size_t i = 0; i < errors.size(); ++i)
        errors[i] += trial.weight * std::abs(kSharesToKeep[i] * trial.guessed - trial.actual);
    }
  }
  return weighted(kSharesToKeep, weights_for(errors, unit));
}

// As multiples of their spread.
std::vector<WeightedError> errors_around(int age, const TrialsByAge& trials,
                                         std::span<const double> kept) {
  std::vector<WeightedError> errors;
  for (const int near : ages_around(age, trials)) {
    for (const auto& [guessed, actual, spread, weight] : trials[near])
      errors.push_back({std::abs(kept[near] * guessed - actual) / spread, weight});
  }
  return errors;
}

}  // namespace

void TrackRecord::add(Projection projection) {
  projections_.push_back(std::move(projection));
  while (projections_.front().moment < latest().moment - kMemory) projections_.pop_front();
}

// What is still unsettled of an outcome is filled in with the average of the latest guesses.
std::vector<TrackRecord::Outcome> TrackRecord::outcomes_at(int age) const {
  const Projection& now = latest();
  const auto unsettled = [&](int at) {
    return at < std::ssize(now.unsettled) ? now.unsettled[at] : 0;
  };
  const int longest_wait = std::min(static_cast<int>(projections_.size()) / 2, kLongestWait);
  int wait = 1;
  while (wait < longest_wait && unsettled(age + wait) > kStillUnsettled * unsettled(age)) ++wait;

  std::vector<Outcome> outcomes;
  const double decay = std::exp2(-1 / kOutcomesHalfLife);
  double weight = 1;
  for (const Projection& then : std::views::reverse(projections_)) {
    const int period = then.moment - age;
    if (then.moment > now.moment - wait) continue;
    if (period < 0 || outcomes.size() >= (then.is_founded ? kOutcomes : kMostUnfoundedOutcomes))
      break;
    if (then.outage > 0 || triangle_.is_spoilt(period, now.moment - period)) continue;
    const Guesses& rest = guesses_at(now, now.moment - period);
    const double final = triangle_.at(period, now.moment - period - now.outage) +
                         std::accumulate(rest.begin(), rest.end(), 0.0) / Guesses{}.size();
    const double so_far = triangle_.at(period, age);
    outcomes.push_back({&guesses_at(then, age), so_far, final - so_far, weight});
    weight *= decay;
  }
  return outcomes;
}

// The lower quartile of the steps by which recent periods have moved.
double TrackRecord::unit() const {
  const int now = latest().moment;
  std::vector<double> steps;
  for (int period = now; period >= 0 && (period > now - kOutcomes || steps.empty()); --period) {
    for (int age = 0; age <= std::min(now - period, triangle_.oldest_age()); ++age) {
      const double step = std::abs(triangle_.step(period, age));
      if (step > 0) steps.push_back(step);
    }
  }
  const auto quartile = steps.begin() + std::ssize(steps) / 4;
  std::ranges::nth_element(steps, quartile);
  // There is a projection, so some period has had rows.
  return *quartile;
}

std::vector<Remainder> TrackRecord::remainders(int ages, double level) const {
  const double unit = this->unit();
  std::vector<std::vector<Outcome>> outcomes(std::max(ages, kAgesToWeigh));
  Guesses errors{};
  for (int age = 0; age < std::ssize(outcomes); ++age) {
    outcomes[age] = outcomes_at(age);
    if (age >= kAgesToWeigh) continue;
    for (const Outcome& outcome : outcomes[age]) {
      for (std::size_t i = 0; i < errors.size(); ++i)
        errors[i] += outcome.weight * std::abs((*outcome.guesses)[i] - outcome.remainder);
    }
  }
  const Guesses weights = weights_for(errors, unit);

  TrialsByAge trials(ages);
  for (int age = 0; age < ages; ++age) {
    for (const auto& [guesses, so_far, actual, weight] : outcomes[age]) {
      const double guessed = weighted(*guesses, weights);
      trials[age].push_back({guessed, actual, spread_of(so_far, guessed, unit), weight});
    }
  }
  std::vector<double> kept(ages);
  for (int age = 0; age < ages; ++age) kept[age] = share_to_keep(age, trials, unit);

  std::vector<Remainder> remainders(ages);
  for (int age = 0; age < ages; ++age) {
    const double guessed = weighted(guesses_at(latest(), age), weights);
    // During an outage a period is like one of the age that it had when the outage began.
    const int like = std::max(age - latest().outage, 0);
    remainders[age].expected = kept[like] * guessed;
    std::vector<WeightedError> past = errors_around(like, trials, kept);
    if (past.size() < kFewestOutcomes) continue;
    // The weights were chosen to suit these very outcomes, which flatters them while they are few.
    const double allowance = 1 + 2 / (2 + static_cast<double>(trials[like].size()));
    remainders[age].margin = allowance * quantile_of(std::move(past), level) *
                             spread_of(triangle_.at(latest().moment - age, age), guessed, unit);
  }
  return remainders;
}

}  // namespace late_arrival::inline core
