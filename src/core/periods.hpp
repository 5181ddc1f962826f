// The periods that a mart's dates stand for, and those into which a chart groups its days.
#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "core/date_set.hpp"

namespace late_arrival::inline core {

// The days that each of a mart's dates stands for.  In a monthly mart, 1 March stands for 1 to 31
// March, and so does 31 March if the mart labels each month by its end.  No two periods overlap.
class DatePeriods {
 public:
  struct Rules {
    // The mart date that a day belongs to, or the day itself if the query does not show that.
    std::function<Day(Day)> date_holding;
    // The last day that can feed a mart date.  That alone does not define the period: a centred
    // moving average is fed by later days that do not belong to its date.
    std::function<Day(Day)> last_day_feeding;
    // Whether the user passed "period" to create_mart().  If so, each date's period does run to
    // last_day_feeding(), or until the next date begins.
    bool is_declared = false;
  };

  // Every date stands for itself.
  DatePeriods() = default;
  // The dates are finite.
  DatePeriods(const std::set<Day>& dates, const Rules& rules);

  // Whether most dates stand for more than a day.
  [[nodiscard]] bool are_long() const { return are_long_; }
  // The period that contains the day, or else the day alone.
  [[nodiscard]] DayRange around(Day day) const;
  // In order.
  [[nodiscard]] const std::vector<DayRange>& all() const { return periods_; }

 private:
  std::vector<DayRange> periods_;
  bool are_long_ = false;
};

// The bars of a chart over time.
class TimeAxis {
 public:
  // A bar for each day, week, month, quarter or year: the finest of these that fits the chart.  The
  // days must be finite and sorted.
  explicit TimeAxis(std::span<const Day> days);
  // A bar for each of a mart's periods.  If there are too many, it drops the periods outside the
  // span of `days`.  If there are still too many, it puts several periods in each bar.
  TimeAxis(std::span<const Day> days, const DatePeriods& periods);

  [[nodiscard]] const std::vector<DayRange>& bars() const { return bars_; }
  // Nothing if the bars are a mart's periods.
  [[nodiscard]] std::optional<Bucket> bucket() const { return bucket_; }
  [[nodiscard]] std::size_t periods_in_bar() const { return periods_in_bar_; }
  // Whether the days lie so far apart that empty bars are left out.
  [[nodiscard]] bool skips_empty() const { return skips_empty_; }
  // The position of the bar of one of the days.
  [[nodiscard]] std::size_t index_of(Day day) const;

 private:
  std::vector<DayRange> bars_;
  std::optional<Bucket> bucket_;
  std::size_t periods_in_bar_ = 1;
  bool skips_empty_ = false;
};

}  // namespace late_arrival::inline core
