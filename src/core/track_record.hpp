// Turns a projection's guesses into one forecast, by how such guesses did in the recent past.
//
// The guesses that were made at earlier moments can be compared with what has arrived since.  That
// comparison decides three things:
//
// 1. The weight of each guess.  One whose errors were a tenth larger gets a seventh of the weight.
// 2. For each age, how much of the remainder to keep.  Where adding nothing did best, as it does
//    for figures that are revised up as often as down, the forecast is the figure as it stands.
// 3. The width of the interval: as wide as it had to be to hold the asked share of the outcomes.
#pragma once

#include <deque>
#include <optional>

#include "core/projection.hpp"

namespace late_arrival::inline core {

struct Remainder {
  double expected;
  // How far from that it may be.  Nothing if there are too few outcomes to tell.
  std::optional<double> margin;
};

class TrackRecord {
 public:
  // How many outcomes are compared for each age, and the longest wait for an outcome, in periods.
  static constexpr int kOutcomes = 60;
  static constexpr int kLongestWait = 120;
  // So projections that are older than this are not needed.
  static constexpr int kMemory = kOutcomes + kLongestWait;

  explicit TrackRecord(const ArrivalTriangle& triangle) : triangle_{triangle} {}

  // They come in order of their moments.
  void add(Projection projection);
  [[nodiscard]] const Projection& latest() const { return projections_.back(); }

  // What is still to come at the latest moment, for ages from 0.  The margins should hold the
  // share `level` of the outcomes.
  [[nodiscard]] std::vector<Remainder> remainders(int ages, double level) const;

 private:
  // What was guessed for one period at one age, and what came after that.
  struct Outcome {
    const Guesses* guesses;
    double so_far;
    double remainder;
    // Older outcomes count less.
    double weight;
  };

  // The youngest first.
  [[nodiscard]] std::vector<Outcome> outcomes_at(int age) const;
  // A small but real amount, which plays the part that 1 does in counts of rows.
  [[nodiscard]] double unit() const;

  const ArrivalTriangle& triangle_;
  std::deque<Projection> projections_;
};

}  // namespace late_arrival::inline core
