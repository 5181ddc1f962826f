// A set of business dates.  It holds ranges of days, which may have open ends, and a flag for the
// undated rows, which count as one more date.
#pragma once

#include <boost/container/flat_map.hpp>
#include <cstddef>
#include <vector>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

// Includes both ends.
struct DayRange {
  Day first;
  Day last;

  // A longer range (about 110 years) is treated like an open one, and never listed day by day.
  static constexpr std::int64_t kMaxListedDays = 40'000;

  [[nodiscard]] bool empty() const {
    return first > last || first == kOpenEnd || last == kOpenStart;
  }
  [[nodiscard]] bool can_be_listed() const {
    return is_finite(first) && is_finite(last) && last - first < kMaxListedDays;
  }
  bool operator==(const DayRange&) const = default;
};

inline constexpr DayRange kAllDays{kOpenStart, kOpenEnd};

class DateSet {
 public:
  DateSet() = default;
  explicit DateSet(BusinessDate date) { add(date); }
  explicit DateSet(DayRange range) { add(range); }
  static DateSet everything();

  void add(BusinessDate date);
  void add(DayRange range);
  void add(const DateSet& other);

  [[nodiscard]] bool empty() const { return last_by_first_.empty() && !undated_; }
  [[nodiscard]] bool has_undated() const { return undated_; }
  [[nodiscard]] bool has_all_days() const;
  [[nodiscard]] bool is_everything() const { return undated_ && has_all_days(); }
  [[nodiscard]] bool contains(BusinessDate date) const;

  [[nodiscard]] DateSet intersection(const DateSet& other) const;
  [[nodiscard]] DateSet without(const DateSet& other) const;

  // In order, neither overlapping nor adjacent.
  [[nodiscard]] std::vector<DayRange> ranges() const;
  // The first day of each of those ranges, and the last day of each.
  [[nodiscard]] std::vector<Day> firsts() const;
  [[nodiscard]] std::vector<Day> lasts() const;
  // At most `limit` ranges that cover the set's days, made by closing the smallest gaps.
  [[nodiscard]] std::vector<DayRange> covering_ranges(std::size_t limit) const;
  // Each day of the ranges that can be listed, then nullopt if the set includes the undated rows.
  [[nodiscard]] std::vector<BusinessDate> listed_dates() const;
  [[nodiscard]] bool can_be_listed() const;

  bool operator==(const DateSet&) const = default;

 private:
  boost::container::flat_map<Day, Day> last_by_first_;
  bool undated_ = false;
};

}  // namespace late_arrival::inline core
