// Ways to write days in tests, and to show them when a test fails.
#pragma once

#include <initializer_list>
#include <ostream>

#include "core/calendar.hpp"
#include "core/date_set.hpp"

namespace late_arrival {

inline Day ymd(std::int64_t year, unsigned month, unsigned day) {
  return from_civil({year, month, day});
}

inline DateSet set_of(std::initializer_list<DayRange> ranges) {
  DateSet set;
  for (const DayRange range : ranges) set.add(range);
  return set;
}

inline DateSet with_undated(DateSet set) {
  set.add(std::nullopt);
  return set;
}

inline std::ostream& operator<<(std::ostream& out, Day day) {
  if (!is_finite(day)) return out << "open";
  const CivilDate date = to_civil(day);
  return out << date.year << '-' << date.month << '-' << date.day;
}

inline std::ostream& operator<<(std::ostream& out, DayRange range) {
  return out << '[' << range.first << ", " << range.last << ']';
}

inline std::ostream& operator<<(std::ostream& out, const DateSet& set) {
  out << '{';
  for (const DayRange range : set.ranges()) out << range;
  return out << (set.has_undated() ? " undated}" : "}");
}

}  // namespace late_arrival
