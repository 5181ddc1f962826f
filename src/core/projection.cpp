#include "core/projection.hpp"

#include <algorithm>

namespace late_arrival::inline core {
namespace {

// A source that has been silent for this many periods has ended, or has yet to begin.
constexpr int kLongestSilence = 60;
// A day that has brought this share of the usual is taken to be over.
constexpr double kNearlyAll = 0.801;
// The periods with rows that are needed to make guesses, and to show them.
constexpr int kFewestToGuess = 2;
constexpr int kFewestToShow = 6;
// An age is learnt once this many periods have reached it, or half of all periods.
constexpr int kFewestAtAge = 8;
// If the last quarter of the learnt ages brings more than this share, the delays are longer than
// the history.
constexpr double kMostInLastQuarter = 0.15;
// Nothing is guessed for a period of which less than this share is unsettled.
constexpr double kNegligible = 0.00101;
// No guess takes a period to be more than this many times the largest recent one.
constexpr double kMostOverLargest = 3;
// The level is smoothed over this many periods before the oldest one that is projected.
constexpr int kRunIn = 56;

}  // namespace

int Projection::age_within(double share) const {
  const auto settled = std::ranges::find_if(unsettled, [&](double rest) { return rest <= share; });
  return static_cast<int>(settled - unsettled.begin());
}

Projector::Projector(const ArrivalTriangle& triangle) : triangle_{triangle} {
  patterns_.reserve(kHalfLives.size());
  for (const double half_life : kHalfLives) patterns_.emplace_back(triangle, half_life);
}

// An outage and the catching up after it say nothing about the usual delays.  At nine in the
// morning most of today's rows have yet to come, so that counts as an outage too.
void Projector::advance(bool is_unfinished) {
  ++moment_;
  const bool was_out = outage_ > 0;
  const bool is_silent = triangle_.is_silent(moment_);
  const bool is_out =
      (is_silent && (was_out || is_outage())) || (is_unfinished && is_behind_usual());
  outage_ = is_out ? outage_ + 1 : 0;
  if (!is_silent) {
    if (first_watched_ < 0) first_watched_ = watched_again_ = moment_;
    if (silence_ >= kLongestSilence) watched_again_ = moment_;
  }
  silence_ = is_silent ? silence_ + 1 : 0;
  if (first_watched_ < 0 || is_out || was_out) return;
  for (DelayPattern& pattern : patterns_) pattern.learn(moment_, watched_again_);
}

// Whether clearly less has come than by the end of the last few days of this weekday, or nothing
// for the day itself where those days all had something.
bool Projector::is_behind_usual() const {
  if (first_watched_ < 0) return false;
  std::vector<double> usual;
  bool is_usually_prompt = true;
  for (int earlier = moment_ - triangle_.cycle(); earlier > watched_again_ && usual.size() < 3;
       earlier -= triangle_.cycle()) {
    usual.push_back(triangle_.movement(earlier));
    is_usually_prompt &= triangle_.at(earlier, 0) != 0;
  }
  if (usual.empty()) return false;
  std::ranges::sort(usual);
  return (is_usually_prompt && triangle_.at(moment_, 0) == 0) ||
         triangle_.movement(moment_) < kNearlyAll * usual[(usual.size() - 1) / 2];
}

// A silent Sunday is no outage if Sundays are often silent.
bool Projector::is_outage() const {
  if (first_watched_ < 0) return false;
  int alike = 0;
  int silent = 0;
  for (int earlier = moment_ - triangle_.cycle(); earlier >= watched_again_ && alike < 8;
       earlier -= triangle_.cycle()) {
    ++alike;
    silent += triangle_.is_silent(earlier) ? 1 : 0;
  }
  return alike >= 2 && silent * 8 <= alike;
}

int Projector::watched_periods_with_rows() const {
  int periods = 0;
  for (int period = moment_; period >= first_watched_ && periods < kFewestToShow; --period)
    periods += triangle_.at(period, moment_ - period) != 0 ? 1 : 0;
  return periods;
}

int Projector::oldest_learnt_age() const {
  const int watched = moment_ - first_watched_ + 1;
  return std::min(watched - std::min(kFewestAtAge, (watched + 1) / 2), ArrivalTriangle::kOldestAge);
}

bool Projector::can_project() const {
  return first_watched_ >= 0 && silence_ < kLongestSilence &&
         watched_periods_with_rows() >= kFewestToGuess;
}

Projection Projector::project() const {
  const int learnt = oldest_learnt_age();
  const int oldest = std::min(learnt, triangle_.oldest_age());
  const DelayPattern& steadiest = patterns_.back();
  const double share_by_last_quarter =
      steadiest.shares(learnt, 0, kCautions.back())[learnt - (learnt + 3) / 4];
  Projection projection{moment_,
                        outage_,
                        {},
                        steadiest.unsettled(oldest),
                        watched_periods_with_rows() >= kFewestToShow &&
                            share_by_last_quarter >= 1 - kMostInLastQuarter};
  const int ages = std::min(projection.age_within(kNegligible) + outage_, moment_) + 1;
  projection.remainders.resize(ages);

  std::size_t guess = 0;
  for (const DelayPattern& pattern : patterns_) {
    for (const double caution : kCautions) {
      const std::vector<Progress> periods = progress_by(pattern, caution, ages + kRunIn);
      const Levels levels = levels_of(periods, triangle_.cycle(), pattern.decay(), caution);
      double most = 0;
      for (const Progress& period : periods)
        most = std::max(most, kMostOverLargest * std::abs(period.so_far));
      for (const std::vector<double>* level : {&levels.quick, &levels.trending}) {
        for (const double trust : kTrustsInLevel) {
          for (int age = 0; age < ages; ++age) {
            const std::size_t at = periods.size() - 1 - age;
            const auto [so_far, share] = periods[at];
            const double final = (so_far + trust * (*level)[at]) / (share + trust);
            projection.remainders[age][guess] = (1 - share) * std::clamp(final, -most, most);
          }
          ++guess;
        }
      }
    }
  }
  return projection;
}

std::vector<Progress> Projector::progress_by(const DelayPattern& pattern, double caution,
                                             int periods) const {
  const int cycle = triangle_.cycle();
  const int oldest = std::min(oldest_learnt_age(), triangle_.oldest_age());
  std::vector<std::vector<double>> shares;
  shares.reserve(cycle);
  for (int place = 0; place < cycle; ++place)
    shares.push_back(pattern.shares(oldest, place, caution));

  std::vector<Progress> progress;
  progress.reserve(periods);
  for (int period = std::max(moment_ + 1 - periods, 0); period <= moment_; ++period) {
    if (triangle_.is_spoilt(period, moment_ - period)) {
      progress.push_back({0, 0});
      continue;
    }
    // During an outage a period stays as complete as it was when the outage began.
    const int age = moment_ - period - outage_;
    progress.push_back(
        {triangle_.at(period, age), age < 0 ? 0 : shares[period % cycle][std::min(age, oldest)]});
  }
  return progress;
}

}  // namespace late_arrival::inline core
