// src/core is the part of the extension that needs no database: arithmetic on dates, scheduling and
// formatting.  It includes no PostgreSQL header, so test/unit tests it on its own.
//
// Its central job is to say which dates a change affects.  Say a mart adds up sales by month, and a
// sale for 12 March 2024 arrives:
//
//   const DateMap monthly{step::Truncate{Bucket::month}};
//   const DateSet changed{from_civil({2024, 3, 12})};
//   const DateSet stale = monthly.image(changed);    // 1 March: the mart date to rebuild
//   const DateSet needed = monthly.preimage(stale);  // 1 to 31 March: the source dates to read
//
// This file has days of the proleptic Gregorian calendar, and the weeks, months, quarters and years
// (the "buckets") that they fall in.  The other files:
//
//   date_set, date_map     sets of dates, and how a source's dates become a mart's
//   date_encoding          integers that stand for dates, such as 20240312
//   change_kind            the classes of rows (on time, late, ...) and other kinds of change
//   finality               whether a period is closed or past its horizon
//   periods                the days that each mart date stands for, and the bars of a chart
//   lags                   how many days late writes arrive, and the horizon that this suggests
//   arrival, chain_ladder  what came for each date on each day, and completeness()
//   nowcast                the forecast; its header lists the files that it builds on
//   versions               the history of a member of a type 2 dimension
//   jobs, job_queue        the background workers' jobs, and which one starts next
//   html, labels           markup, numbers and dates for the report
//   ids, text, tolerance, scoped_value    small utilities
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

namespace late_arrival::inline core {

// Days since 2000-01-01, which is how PostgreSQL stores a date.
enum class Day : std::int32_t {};

// The ends of an open range: PostgreSQL's -infinity and infinity.  Adding days does not move them.
inline constexpr Day kOpenStart{std::numeric_limits<std::int32_t>::min()};
inline constexpr Day kOpenEnd{std::numeric_limits<std::int32_t>::max()};

// The day that a row belongs to, or nothing for an undated row.
using BusinessDate = std::optional<Day>;

enum class Bucket : std::uint8_t { day, week, month, quarter, year };

constexpr std::int32_t number_of(Day day) { return static_cast<std::int32_t>(day); }
constexpr bool is_finite(Day day) { return day != kOpenStart && day != kOpenEnd; }

constexpr Day clamp_day(std::int64_t number) {
  return static_cast<Day>(
      std::clamp<std::int64_t>(number, number_of(kOpenStart), number_of(kOpenEnd)));
}

constexpr Day operator+(Day day, std::int64_t days) {
  return is_finite(day) ? clamp_day(number_of(day) + days) : day;
}
constexpr Day operator-(Day day, std::int64_t days) { return day + -days; }
constexpr std::int64_t operator-(Day later, Day earlier) {
  return std::int64_t{number_of(later)} - number_of(earlier);
}

// Both need a positive divisor.
constexpr std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

struct CivilDate {
  std::int64_t year;  // 0 is 1 BC
  unsigned month;
  unsigned day;
};

CivilDate to_civil(Day day);
// A day past the end of its month becomes the month's last day: 30 February 2024 gives 29 February.
Day from_civil(CivilDate date);
Day add_months(Day day, std::int64_t months);

// Weeks begin on Monday.
Day first_of(Bucket bucket, Day day);
Day last_of(Bucket bucket, Day day);

// A length of time in whole months and days.
struct Period {
  std::int32_t months;
  std::int32_t days;

  [[nodiscard]] Day last_day_from(Day first) const { return add_months(first, months) + days - 1; }
  // The earliest first day of a period that includes `last`.  Months differ in length, so the
  // answer may be a few days too early, but never too late.
  [[nodiscard]] Day earliest_start_for(Day last) const {
    return add_months(last + 1 - days, -months);
  }
  bool operator==(const Period&) const = default;
};

// Integer date keys have eight digits: 20240312.
inline constexpr std::int64_t kFirstDateKey = 1000'01'01;
inline constexpr std::int64_t kLastDateKey = 9999'12'31;
BusinessDate from_date_key(std::int64_t key);
std::int64_t to_date_key(Day day);

}  // namespace late_arrival::inline core
