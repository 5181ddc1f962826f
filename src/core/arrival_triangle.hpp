// A source's history as a table: what each period had, at each age.
//
//                 age 0   age 1   age 2
//    1 March          5       8      10
//    2 March          7      16
//    3 March          2
//
// Periods are numbered from 0, and so are the moments at which the table is read: moment m falls
// in period m, when period p has the age m - p.  So each moment adds one diagonal.  The last moment
// is the day `as_of`, and the earlier ones lie as far into their own periods: with weekly dates and
// an `as_of` that is a Wednesday, they are the Wednesdays before.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/arrival.hpp"
#include "core/date_grid.hpp"

namespace late_arrival::inline core {

class ArrivalTriangle {
 public:
  // These bound the memory and the time of a forecast.  Older periods are left out, and what comes
  // at a greater age counts only in total().
  static constexpr int kMostPeriods = 1200;
  static constexpr int kOldestAge = 400;

  // The grid of the dates that had an arrival by `as_of`.
  static DateGrid grid_of(std::span<const Arrival> arrivals, Day as_of);

  // Leaves out what arrived after `as_of`.  What arrived before its date has age 0.
  ArrivalTriangle(std::span<const Arrival> arrivals, const DateGrid& grid, Day as_of);

  [[nodiscard]] int periods() const { return static_cast<int>(totals_.size()); }
  // The first of its dates that has rows, or else the day on which it begins.
  [[nodiscard]] Day date_of(int period) const;
  // After how many periods a rhythm can repeat: 7 for daily dates, and otherwise 1.
  [[nodiscard]] int cycle() const { return grid_.is_daily() ? 7 : 1; }
  // The greatest age at which anything came.
  [[nodiscard]] int oldest_age() const { return ages_ - 1; }

  // What a period had at some age.  Amounts that are not finite count as nothing.
  [[nodiscard]] double actual(int period, int age) const { return cell(cells_, period, age); }
  // The same with its outliers cut down: see core/outliers.hpp.  This is what the forecast learns
  // from.
  [[nodiscard]] double at(int period, int age) const { return cell(tamed_, period, age); }
  // What came or went at that age.
  [[nodiscard]] double step(int period, int age) const {
    return at(period, age) - at(period, age - 1);
  }
  // Whether it had had an amount that is not finite by that age.  Nothing can be learnt from it
  // then.
  [[nodiscard]] bool is_spoilt(int period, int age) const { return age >= spoilt_from_[period]; }
  // All that it had by `as_of`.  This may be NaN or infinite.
  [[nodiscard]] double total(int period) const { return totals_[period].value(); }
  // How much came or went between this moment and the one before.
  [[nodiscard]] double movement(int moment) const;
  // Whether nothing came between this moment and the one before.
  [[nodiscard]] bool is_silent(int moment) const { return !has_arrivals_[moment]; }

 private:
  [[nodiscard]] double cell(const std::vector<double>& cells, int period, int age) const {
    return age < 0 ? 0 : cells[std::size_t{1} * period * ages_ + std::min(age, ages_ - 1)];
  }

  DateGrid grid_;
  // The grid's number for period 0.
  std::int64_t first_ = 0;
  int ages_ = 1;
  std::vector<double> cells_;
  std::vector<double> tamed_;
  std::vector<Day> dates_;
  std::vector<Balance> totals_;
  std::vector<std::int64_t> spoilt_from_;
  std::vector<bool> has_arrivals_;
};

}  // namespace late_arrival::inline core
