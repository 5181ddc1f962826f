// Time zones, and the day that a column's value falls on.  Reading a value never fails, so the
// per-row path needs no gate.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/calendar.hpp"
#include "pg/datum.hpp"

namespace late_arrival::pg {

class TimeZone {
 public:
  // What a zone's whole history does to dates.
  struct Traits {
    std::int64_t least_offset;  // seconds east of UTC
    std::int64_t most_offset;
    // Some clock change can carry a local time into another day.
    bool changes_across_midnight;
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
  // Where the clock shows that time twice or never, these bound its readings.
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

enum class DateType : std::uint8_t { date, timestamp, timestamptz, int4_key, int8_key };

// Looks through domains.
std::optional<DateType> date_type_of(Oid type);

constexpr bool is_key(DateType type) { return type >= DateType::int4_key; }

inline BusinessDate day_of(DateType type, NullableDatum value, TimeZone& zone) {
  if (value.isnull) return std::nullopt;
  if (type == DateType::date) {
    const Day day{DatumGetDateADT(value.value)};
    return is_finite(day) ? BusinessDate{day} : std::nullopt;
  }
  if (type == DateType::int4_key) return from_date_key(DatumGetInt32(value.value));
  if (type == DateType::int8_key) return from_date_key(DatumGetInt64(value.value));
  const Timestamp time = DatumGetTimestamp(value.value);
  if (TIMESTAMP_NOT_FINITE(time)) return std::nullopt;
  if (type == DateType::timestamptz) return zone.day_of(Instant{time});
  return clamp_day(floor_div(time, USECS_PER_DAY));
}

// The moment that a date or timestamp means in the zone.  Nothing for NULL.
std::optional<Instant> instant_of(DateType type, NullableDatum value, TimeZone& zone);

// In microseconds, a month being 30 days.  Nothing unless it is from 0 to 100 years.
std::optional<std::int64_t> length_of(const Interval& interval);

// The start of a day as a timestamp, or an infinite one if the day is out of a timestamp's range.
Timestamp midnight_of(Day day);

}  // namespace late_arrival::pg
