// The forecast of each recent date's final figure, and a replay that shows how good it has been.
//
// A shop's sales of yesterday stand at 12.  Earlier days had a fifth of their sales at that age,
// and ended near 50.  So nowcast() expects 55, and from its past errors gives an interval of 44
// to 66.
//
//   arrival_triangle   sorts the arrivals by period (date_grid) and age
//   outliers           cuts down freak amounts, which must not be learnt from
//   delay_pattern      learns what share of a period has come at each age
//   level              says what the periods before it point to
//   projection         makes several guesses at what is still to come
//   track_record       weighs the guesses by their past errors, and sizes the interval
//
// No step knows the unit of the amounts, so multiplying them all by 100 multiplies the answer by
// 100.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/arrival.hpp"

namespace late_arrival::inline core {

struct ForecastOptions {
  // What arrived after this day is not used.
  Day as_of{};
  // The share of the final figures that the intervals should hold: above 0 and below 1.
  double level = 0.8;
  // Called for every period, and may throw.
  std::function<void()> poll = [] {};
  // Whether `as_of` is today, so that only some of its rows may have come.
  bool is_unfinished = false;
};

struct Bounds {
  double low;
  double high;
};

struct Forecast {
  Day date;
  double so_far;
  // Nothing if there is too little history.
  std::optional<double> expected;
  std::optional<Bounds> interval;
};

// One forecast for each recent period, also for those with no arrival yet, in order of date.
std::vector<Forecast> nowcast(std::span<const Arrival> arrivals, const ForecastOptions& options);

// How the forecasts at one age compared with the final figures.
struct Accuracy {
  std::int64_t estimates = 0;
  // The sums of the absolute values of: the final figures, and the errors of so_far and of
  // expected.
  double final = 0;
  double raw_error = 0;
  double error = 0;
  // How many estimates had an interval, and how many of those held the final figure.
  std::int64_t intervals = 0;
  std::int64_t covered = 0;
};

// Makes the forecast of the last day of each past period, and compares it with the figures as they
// are by `as_of`, for the dates that have had time to settle.  The result is by age, in periods.
std::vector<Accuracy> backtest(std::span<const Arrival> arrivals, const ForecastOptions& options);

}  // namespace late_arrival::inline core
