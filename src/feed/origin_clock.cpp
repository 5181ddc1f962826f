#include "feed/origin_clock.hpp"

#include <numeric>

namespace late_arrival::feed {
namespace {

TimestampTz shifted(PGFunction operation, pg::Instant moment, const Interval& by) {
  return pg::call([&] {
    return DatumGetTimestampTz(DirectFunctionCall2(
        operation, TimestampTzGetDatum(static_cast<TimestampTz>(moment)), IntervalPGetDatum(&by)));
  });
}

Timestamp time_in(pg::DateType type, Datum value) {
  return type == pg::DateType::date ? pg::midnight_of(Day{DatumGetDateADT(value)})
                                    : DatumGetTimestamp(value);
}

// Finds the moment between `before` and `after` at which the zone's UTC offset changes.  Returns
// `after` if the two are equal.
TimestampTz change_between(pg::TimeZone& zone, TimestampTz before, TimestampTz after) {
  const std::int64_t offset = zone.offset_at(after);
  while (after - before > 1) {
    const TimestampTz middle = std::midpoint(before, after);
    (zone.offset_at(middle) == offset ? after : before) = middle;
  }
  return after;
}

}  // namespace

OriginClock::OriginClock(const catalog::FeedConfig& config, Oid origin, pg::DateType type)
    : type_{type},
      zone_{pg::TimeZone::named(config.time_zone)},
      reader_{origin, zone_},
      overlap_{config.overlap},
      credible_until_{shifted(timestamptz_pl_interval, pg::clock_now(), overlap_)} {}

std::string OriginClock::is_recent(const std::string& column, pg::Instant watermark) {
  return reader_.written_since(column, type_,
                               shifted(timestamptz_mi_interval, watermark, overlap_));
}

std::optional<pg::Instant> OriginClock::progress_of(NullableDatum value) {
  if (value.isnull) return std::nullopt;
  const Timestamp time = time_in(type_, value.value);
  if (TIMESTAMP_NOT_FINITE(time)) return std::nullopt;
  const pg::Instant moment{type_ == pg::DateType::timestamptz ? time
                                                              : reader_.readings_of(time).first};
  return moment <= reader_.limit() ? std::optional{moment} : std::nullopt;
}

pg::Instant OriginClock::version_of(pg::DateType type, NullableDatum value) {
  if (value.isnull) return pg::Instant{DT_NOBEGIN};
  Timestamp time = time_in(type, value.value);
  if (TIMESTAMP_NOT_FINITE(time)) return pg::Instant{time};
  if (type == pg::DateType::timestamptz) {
    if (type_ == pg::DateType::timestamptz) return pg::Instant{time};
    // The origin's time has no zone, so the target's timestamptz copy was made by guessing the
    // offset.  Convert it back to local time.
    time += zone_.offset_at(time);
  }
  const auto [first, last] = reader_.readings_of(time);
  return pg::Instant{change_between(zone_, first, last)};
}

}  // namespace late_arrival::feed
