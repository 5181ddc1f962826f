// Several guesses at what is still to come for each recent period, from what was known at one
// moment.
//
// Say a date has 12 so far, at an age at which dates have the share F = 0.2 of their final figure,
// and the dates before it point to a level of 50.  Its own rows suggest 12 / 0.2 = 60 (the chain
// ladder), and its neighbours suggest 50 (Bornhuetter-Ferguson).  A guess mixes the two:
//
//   remainder = (1 - F) * (so_far + K * level) / (F + K)
//
// K says how far the level is trusted.  With K = 0.3 the remainder is 43.2, so 55.2 is expected.
// The guesses differ in K, in the level, and in how F is learnt.  core/nowcast.hpp weighs them by
// their record.
#pragma once

#include <array>
#include <vector>

#include "core/delay_pattern.hpp"
#include "core/level.hpp"

namespace late_arrival::inline core {

// A short memory follows changes in the delays; a long one is steadier where rows are few.
inline constexpr std::array kHalfLives{10.0, 60.0};
// From trusting each weekday's own delays to ignoring weekdays: see DelayPattern::shares().
inline constexpr std::array kCautions{0.05, 1.0, 1000.0};
// The values of K.
inline constexpr std::array kTrustsInLevel{0.01, 0.1, 0.3, 1.0, 3.0};

// One remainder for each combination of the three, and each of the two Levels.
using Guesses =
    std::array<double, 2 * kHalfLives.size() * kCautions.size() * kTrustsInLevel.size()>;

struct Projection {
  int moment;
  // For how many periods nothing has come although it should have.  The remainders are what is to
  // come after the figures as they stood before that.
  int outage;
  // By age.  Older periods are taken to be complete.
  std::vector<Guesses> remainders;
  // By age: see DelayPattern::unsettled().
  std::vector<double> unsettled;
  // Whether the history is long enough for these to be shown.
  bool is_founded;

  // The first age at which at most this share of a period is unsettled.
  [[nodiscard]] int age_within(double share) const;
};

// Goes through a triangle's moments in order, and never looks past the one that it is at.
class Projector {
 public:
  explicit Projector(const ArrivalTriangle& triangle);

  // `is_unfinished` says that more may still come before that moment ends.
  void advance(bool is_unfinished);
  // Whether enough has been learnt for project() to say anything.
  [[nodiscard]] bool can_project() const;
  [[nodiscard]] Projection project() const;

 private:
  [[nodiscard]] bool is_outage() const;
  [[nodiscard]] bool is_behind_usual() const;
  [[nodiscard]] int watched_periods_with_rows() const;
  [[nodiscard]] int oldest_learnt_age() const;
  // How far that many of the latest periods have got, oldest first.
  [[nodiscard]] std::vector<Progress> progress_by(const DelayPattern& pattern, double caution,
                                                  int periods) const;

  const ArrivalTriangle& triangle_;
  std::vector<DelayPattern> patterns_;
  int moment_ = -1;
  // The moment of the first arrival.  The dates before it were not watched from their start.
  int first_watched_ = -1;
  // The same, or the moment at which a source came back after a very long silence.
  int watched_again_ = -1;
  // For how many moments nothing has come.
  int silence_ = 0;
  // For how many of those something should have.
  int outage_ = 0;
};

}  // namespace late_arrival::inline core
