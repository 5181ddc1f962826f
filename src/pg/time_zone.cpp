#include "pg/time_zone.hpp"

#include <algorithm>
#include <unordered_map>

#include "pg/sql.hpp"

namespace late_arrival::pg {
namespace {

constexpr pg_time_t kEpochInUnixTime =
    pg_time_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY;

struct ClockChange {
  bool exists;
  pg_time_t at;
  long offset_before;  // NOLINT(google-runtime-int): the server's type
  long offset_after;   // NOLINT(google-runtime-int)
};

ClockChange next_change(pg_time_t after, const pg_tz* zone) {
  ClockChange change{};
  int is_dst = 0;
  change.exists = pg_next_dst_boundary(&after, &change.offset_before, &is_dst, &change.at,
                                       &change.offset_after, &is_dst, zone) > 0;
  return change;
}

TimeZone::Traits survey(const pg_tz* zone) {
  // From before standard time until the rules have long been repeating.
  constexpr pg_time_t kSpan = pg_time_t{200} * 365 * SECS_PER_DAY;
  ClockChange change = next_change(-kSpan, zone);
  TimeZone::Traits traits{change.offset_before, change.offset_before, false, false};
  for (; change.exists && change.at < kSpan; change = next_change(change.at, zone)) {
    traits.least_offset = std::min<std::int64_t>(traits.least_offset, change.offset_after);
    traits.most_offset = std::max<std::int64_t>(traits.most_offset, change.offset_after);

    // The local times that the change affects.  If clocks go back, they are the times that repeat.
    // If clocks go forward, they are the skipped times and the later ones that those are read as.
    const std::int64_t skipped = change.offset_after - change.offset_before;
    const pg_time_t first = change.at + std::min(change.offset_before, change.offset_after);
    const pg_time_t last = first + (skipped > 0 ? 2 * skipped : -skipped) - 1;
    // If clocks skip to 00:15, truncating to the hour gives a moment 15 minutes before the change,
    // which may be on the previous day.
    const pg_time_t resumed = first + skipped;
    const pg_time_t into_hour =
        skipped > 0 ? resumed - floor_div(resumed, SECS_PER_HOUR) * SECS_PER_HOUR : 0;
    if (skipped != 0 &&
        floor_div(first - into_hour, SECS_PER_DAY) != floor_div(last, SECS_PER_DAY)) {
      traits.changes_across_midnight = true;
    }
    if (skipped >= SECS_PER_DAY) traits.skips_a_day = true;
  }
  return traits;
}

}  // namespace

std::optional<TimeZone> TimeZone::find(const std::string& name) {
  pg_tz* zone = call(pg_tzset, name.c_str());
  if (zone == nullptr || !call(pg_tz_acceptable, zone)) return std::nullopt;
  // pg_tzset() also accepts a name such as "UTC+5" as a POSIX rule, which means 5 hours west.  That
  // is rarely what was meant, so a name with a digit must be a listed one.
  if (name.find_first_of("0123456789") != std::string::npos) {
    const Statement listed{
        "SELECT FROM pg_catalog.pg_timezone_names WHERE name OPERATOR(pg_catalog.=) $1"};
    if (execute(listed, std::array{to_value(std::string{pg_get_timezone_name(zone)})}).empty()) {
      return std::nullopt;
    }
  }
  return TimeZone{zone};
}

TimeZone TimeZone::named(const std::string& name) {
  pg_tz* zone = call(pg_tzset, name.c_str());
  // Fall back to GMT if the zone has been removed from the system's time zone database, so that
  // writes to the source do not fail.  Runs of a mart refuse such a zone.
  return TimeZone{zone != nullptr ? zone : call(pg_tzset, "GMT")};
}

const TimeZone::Traits& TimeZone::traits() const {
  static std::unordered_map<const pg_tz*, Traits> known;
  const auto found = known.find(zone_);
  return found != known.end() ? found->second : known.emplace(zone_, survey(zone_)).first->second;
}

void TimeZone::look_up(TimestampTz moment) {
  const pg_time_t second = floor_div(moment, USECS_PER_SEC);
  const ClockChange change = next_change(second + kEpochInUnixTime, zone_);
  offset_ = change.offset_before * USECS_PER_SEC;
  valid_from_ = moment;
  valid_until_ = DT_NOEND;
  if (change.exists) {
    valid_until_ =
        std::min(change.at - kEpochInUnixTime, END_TIMESTAMP / USECS_PER_SEC) * USECS_PER_SEC;
  }
}

TimestampTz TimeZone::earliest_at(Timestamp local) {
  if (TIMESTAMP_NOT_FINITE(local)) return local;
  return local - std::max(offset_at(local - USECS_PER_DAY), offset_at(local + USECS_PER_DAY));
}

TimestampTz TimeZone::latest_at(Timestamp local) {
  if (TIMESTAMP_NOT_FINITE(local)) return local;
  return local - std::min(offset_at(local - USECS_PER_DAY), offset_at(local + USECS_PER_DAY));
}

Instant instant_of_key(DateType type, std::int64_t key) {
  const std::int64_t unit = type == DateType::epoch_seconds ? USECS_PER_SEC : 1000;
  return Instant{key * unit - kEpochSecondsOfOrigin * USECS_PER_SEC};
}

std::int64_t key_of_instant(DateType type, TimestampTz moment) {
  const std::int64_t unit = type == DateType::epoch_seconds ? USECS_PER_SEC : 1000;
  return floor_div(moment, unit) + kEpochSecondsOfOrigin * (USECS_PER_SEC / unit);
}

std::int64_t key_of_day(DateType type, Day day, TimeZone& zone) {
  if (type == DateType::yyyymmdd) return to_date_key(day);
  if (type == DateType::julian) return number_of(day) + kJulianDayOfOrigin;
  return key_of_instant(type, zone.earliest_at(midnight_of(day)));
}

std::optional<DateType> date_type_of(Oid type, DateEncoding encoding) {
  switch (call(getBaseType, type)) {
    case DATEOID:
      return DateType::date;
    case TIMESTAMPOID:
      return DateType::timestamp;
    case TIMESTAMPTZOID:
      return DateType::timestamptz;
    case INT4OID:
    case INT8OID:
      return static_cast<DateType>(static_cast<int>(DateType::yyyymmdd) +
                                   static_cast<int>(encoding));
    default:
      return std::nullopt;
  }
}

std::optional<Instant> instant_of(DateType type, NullableDatum value, TimeZone& zone) {
  if (value.isnull) return std::nullopt;
  const Timestamp time = type == DateType::date ? midnight_of(Day{DatumGetDateADT(value.value)})
                                                : DatumGetTimestamp(value.value);
  if (type == DateType::timestamptz || TIMESTAMP_NOT_FINITE(time)) return Instant{time};
  // Follow the server: a local time that occurs twice means the later moment, and one that was
  // skipped is read with the offset from before the change.
  const std::int64_t before = zone.offset_at(time - USECS_PER_DAY);
  const std::int64_t after = zone.offset_at(time + USECS_PER_DAY);
  return Instant{time - (zone.offset_at(time - after) == after ? after : before)};
}

std::optional<std::int64_t> length_of(const Interval& interval) {
  constexpr std::int64_t kMaxDays = 36'600;
  const std::int64_t days = std::int64_t{interval.month} * DAYS_PER_MONTH + interval.day +
                            floor_div(interval.time, USECS_PER_DAY);
  if (days < 0 || days > kMaxDays) return std::nullopt;
  return days * USECS_PER_DAY + (interval.time % USECS_PER_DAY + USECS_PER_DAY) % USECS_PER_DAY;
}

std::string in_words(std::int64_t microseconds) {
  constexpr std::array<std::pair<std::int64_t, const char*>, 4> kUnits{
      {{USECS_PER_DAY, "day"},
       {USECS_PER_HOUR, "hour"},
       {USECS_PER_MINUTE, "minute"},
       {USECS_PER_SEC, "second"}}};
  for (const auto& [unit, name] : kUnits) {
    if (microseconds == unit) return fmt::format("1 {}", name);
    if (microseconds >= 2 * unit) return fmt::format("{} {}s", microseconds / unit, name);
  }
  return fmt::format("{} ms", microseconds / 1000);
}

Timestamp midnight_of(Day day) {
  if (number_of(day) <= MIN_TIMESTAMP / USECS_PER_DAY) return DT_NOBEGIN;
  if (number_of(day) >= END_TIMESTAMP / USECS_PER_DAY) return DT_NOEND;
  return number_of(day) * USECS_PER_DAY;
}

}  // namespace late_arrival::pg
