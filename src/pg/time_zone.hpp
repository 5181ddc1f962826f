// Time zones, and the day that a column's value falls on.  Reading a value never fails, so the
// per-row path needs no gate.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/date_encoding.hpp"
#include "pg/datum.hpp"

namespace late_arrival::pg {

class TimeZone {
 public:
  // A summary of all the zone's clock changes, from 1770 to 2170.
  struct Traits {
    std::int64_t least_offset;  // seconds east of UTC
    std::int64_t most_offset;
    // Some clock change can carry a local time into another day.
    bool changes_across_midnight;
    // Some change skipped a whole day, as Samoa's did on 30 December 2011.
    bool skips_a_day;
  };

  // Takes the names in pg_timezone_names.
  static std::optional<TimeZone> find(const std::string& name);
  static TimeZone named(const std::string& name);

  [[nodiscard]] const char* name() const { return pg_get_timezone_name(zone_); }
  [[nodiscard]] const Traits& traits() const;

  // Microseconds east of UTC at that moment.
  std::int64_t offset_at(TimestampTz moment) {
    if (moment < valid_from_ || moment >= valid_until_) look_up(moment);
    return offset_;
  }
  Day day_of(Instant moment) {
    const auto utc = static_cast<TimestampTz>(moment);
    return clamp_day(floor_div(utc + offset_at(utc), USECS_PER_DAY));
  }
  // The earliest and the latest moment that a local time can mean.  They differ only within a day
  // of a clock change, where a local time may occur twice or never.
  TimestampTz earliest_at(Timestamp local);
  TimestampTz latest_at(Timestamp local);

  bool operator==(const TimeZone& other) const { return zone_ == other.zone_; }

 private:
  explicit TimeZone(pg_tz* zone) : zone_{zone} {}
  void look_up(TimestampTz moment);

  pg_tz* zone_;
  TimestampTz valid_from_ = 0;
  TimestampTz valid_until_ = 0;
  std::int64_t offset_ = 0;
};

// The last four are integers, in the order of DateEncoding.
enum class DateType : std::uint8_t {
  date,
  timestamp,
  timestamptz,
  yyyymmdd,
  julian,
  epoch_seconds,
  epoch_millis
};

// Looks through domains.  The encoding matters only for an integer.
std::optional<DateType> date_type_of(Oid type, DateEncoding encoding = DateEncoding::yyyymmdd);

// Whether the values are integers ("date keys").
constexpr bool is_key(DateType type) { return type >= DateType::yyyymmdd; }
// Whether its values are moments, whose day depends on the zone.
constexpr bool has_zone(DateType type) {
  return type == DateType::timestamptz || type >= DateType::epoch_seconds;
}
constexpr DateEncoding encoding_of(DateType key) {
  return static_cast<DateEncoding>(static_cast<int>(key) - static_cast<int>(DateType::yyyymmdd));
}

// Convert between an epoch_seconds or epoch_millis integer and a moment.  The second rounds down.
Instant instant_of_key(DateType type, std::int64_t key);
std::int64_t key_of_instant(DateType type, TimestampTz moment);
// The integer that stands for a day.  For the epoch encodings, that of the day's first moment.
std::int64_t key_of_day(DateType type, Day day, TimeZone& zone);

inline BusinessDate day_of(DateType type, NullableDatum value, TimeZone& zone) {
  if (value.isnull) return std::nullopt;
  if (type == DateType::date) {
    const Day day{DatumGetDateADT(value.value)};
    return is_finite(day) ? BusinessDate{day} : std::nullopt;
  }
  if (is_key(type)) {
    // A Datum holds an integer of any width as its 64 bits.
    const std::int64_t key = DatumGetInt64(value.value);
    if (type == DateType::yyyymmdd) return from_date_key(key);
    if (!valid_keys(encoding_of(type)).contains(key)) return std::nullopt;
    return type == DateType::julian ? clamp_day(key - kJulianDayOfOrigin)
                                    : zone.day_of(instant_of_key(type, key));
  }
  const Timestamp time = DatumGetTimestamp(value.value);
  if (TIMESTAMP_NOT_FINITE(time)) return std::nullopt;
  if (type == DateType::timestamptz) return zone.day_of(Instant{time});
  return clamp_day(floor_div(time, USECS_PER_DAY));
}

// The moment that a date or timestamp means in the zone.  Nothing for NULL.
std::optional<Instant> instant_of(DateType type, NullableDatum value, TimeZone& zone);

// In microseconds, a month being 30 days.  Nothing unless it is from 0 to 100 years.
std::optional<std::int64_t> length_of(const Interval& interval);
// For a message, rounded down: "90 seconds", "5 minutes", "3 days".
std::string in_words(std::int64_t microseconds);

// The start of a day as a timestamp, or an infinite one if the day is out of a timestamp's range.
Timestamp midnight_of(Day day);

}  // namespace late_arrival::pg
