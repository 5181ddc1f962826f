#include "core/calendar.hpp"

#include <chrono>

namespace late_arrival::inline core {
namespace {

namespace chrono = std::chrono;

// std::chrono stops at the year 32767 and PostgreSQL does not.  The calendar repeats every 400
// years, so each date is converted within the cycle that begins in 2000.
constexpr std::int64_t kCycleYears = 400;
constexpr std::int64_t kCycleDays = 146'097;
constexpr int kEpochYear = 2000;
constexpr chrono::sys_days kEpoch{chrono::year{kEpochYear} / 1 / 1};
constexpr Day kAMonday{2};

unsigned months_in(Bucket bucket) {
  if (bucket == Bucket::year) return 12;
  return bucket == Bucket::quarter ? 3 : 1;
}

}  // namespace

CivilDate to_civil(Day day) {
  const std::int64_t cycle = floor_div(number_of(day), kCycleDays);
  const chrono::year_month_day date{kEpoch + chrono::days{number_of(day) - cycle * kCycleDays}};
  return {static_cast<int>(date.year()) + cycle * kCycleYears, static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day())};
}

Day from_civil(CivilDate date) {
  const std::int64_t cycle = floor_div(date.year - kEpochYear, kCycleYears);
  const chrono::year_month month =
      chrono::year{static_cast<int>(date.year - cycle * kCycleYears)} / chrono::month{date.month};
  const chrono::day day = std::min(chrono::day{date.day}, (month / chrono::last).day());
  return clamp_day((chrono::sys_days{month / day} - kEpoch).count() + cycle * kCycleDays);
}

Day add_months(Day day, std::int64_t months) {
  if (!is_finite(day)) return day;
  const CivilDate date = to_civil(day);
  const std::int64_t index = date.year * 12 + (date.month - 1) + months;
  const std::int64_t year = floor_div(index, 12);
  return from_civil({year, static_cast<unsigned>(index - year * 12) + 1, date.day});
}

Day first_of(Bucket bucket, Day day) {
  if (!is_finite(day) || bucket == Bucket::day) return day;
  if (bucket == Bucket::week) return kAMonday + floor_div(day - kAMonday, 7) * 7;
  const CivilDate date = to_civil(day);
  return from_civil({date.year, date.month - (date.month - 1) % months_in(bucket), 1});
}

Day last_of(Bucket bucket, Day day) {
  if (!is_finite(day) || bucket == Bucket::day) return day;
  const Day first = first_of(bucket, day);
  return bucket == Bucket::week ? first + 6 : add_months(first, months_in(bucket)) - 1;
}

BusinessDate from_date_key(std::int64_t key) {
  if (key < kFirstDateKey || key > kLastDateKey) return std::nullopt;
  const chrono::year_month_day date{chrono::year{static_cast<int>(key / 10'000)},
                                    chrono::month{static_cast<unsigned>(key / 100 % 100)},
                                    chrono::day{static_cast<unsigned>(key % 100)}};
  if (!date.ok()) return std::nullopt;
  return clamp_day((chrono::sys_days{date} - kEpoch).count());
}

std::int64_t to_date_key(Day day) {
  const CivilDate date = to_civil(day);
  return date.year * 10'000 + std::int64_t{date.month} * 100 + date.day;
}

}  // namespace late_arrival::inline core
