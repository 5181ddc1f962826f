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

// The moment at which the offset changes between the two.
TimestampTz change_between(pg::TimeZone& zone, TimestampTz before, TimestampTz after) {
  const std::int64_t offset = zone.offset_at(after);
  while (after - before > 1) {
    const TimestampTz middle = std::midpoint(before, after);
    (zone.offset_at(middle) == offset ? after : before) = middle;
  }
  return after;
}

// The first and last moments that a local time can mean, which differ only at a clock change.
std::pair<TimestampTz, TimestampTz> readings_of(pg::TimeZone& zone, Timestamp local) {
  const TimestampTz first = zone.earliest_at(local);
  const TimestampTz last = zone.latest_at(local);
  if (first == last || zone.offset_at(first) != zone.offset_at(last)) return {first, last};
  const TimestampTz only = local - zone.offset_at(first);
  return {only, only};
}

}  // namespace

// Above READ COMMITTED the origin is read as it was when the transaction began.
OriginClock::OriginClock(const catalog::FeedConfig& config, pg::DateType type)
    : type_{type},
      zone_{pg::TimeZone::named(config.time_zone)},
      overlap_{config.overlap},
      now_{IsolationUsesXactSnapshot() ? pg::Instant{GetCurrentTransactionStartTimestamp()}
                                       : pg::clock_now()},
      credible_until_{shifted(timestamptz_pl_interval, pg::clock_now(), overlap_)} {}

std::string OriginClock::lower_bound(pg::Instant watermark) {
  const TimestampTz since = shifted(timestamptz_mi_interval, watermark, overlap_);
  if (type_ == pg::DateType::timestamptz)
    return fmt::format("timestamptz '{}'", pg::call(timestamptz_to_str, since));

  const Timestamp local = since + zone_.offset_at(since);
  const auto [first, last] = readings_of(zone_, local);
  const char* text = pg::call([bound = local - (last - first)] {
    return DatumGetCString(DirectFunctionCall1(timestamp_out, TimestampGetDatum(bound)));
  });
  return fmt::format("{} '{}'", type_ == pg::DateType::date ? "date" : "timestamp", text);
}

std::optional<pg::Instant> OriginClock::progress_of(NullableDatum value) {
  if (value.isnull) return std::nullopt;
  const Timestamp time = time_in(type_, value.value);
  if (TIMESTAMP_NOT_FINITE(time)) return std::nullopt;
  const pg::Instant moment{type_ == pg::DateType::timestamptz ? time
                                                              : readings_of(zone_, time).first};
  return moment <= now_ ? std::optional{moment} : std::nullopt;
}

pg::Instant OriginClock::version_of(pg::DateType type, NullableDatum value) {
  if (value.isnull) return pg::Instant{DT_NOBEGIN};
  Timestamp time = time_in(type, value.value);
  if (TIMESTAMP_NOT_FINITE(time)) return pg::Instant{time};
  if (type == pg::DateType::timestamptz) {
    if (type_ == pg::DateType::timestamptz) return pg::Instant{time};
    // The zone in the target's copy is only a guess.
    time += zone_.offset_at(time);
  }
  const auto [first, last] = readings_of(zone_, time);
  return pg::Instant{change_between(zone_, first, last)};
}

}  // namespace late_arrival::feed
