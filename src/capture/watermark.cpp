#include "capture/watermark.hpp"

#include <algorithm>

#include "capture/remote.hpp"
#include "pg/operators.hpp"

extern "C" {
#include "utils/json.h"
}

namespace late_arrival::capture {

// A remote table, or any table above READ COMMITTED, may be read as it was when the transaction
// began.
WatermarkReader::WatermarkReader(Oid table, pg::TimeZone zone)
    : zone_{zone}, limit_{pg::clock_now()} {
  const bool is_read_remotely = is_remote(table);
  if (is_read_remotely) note_remote_read();
  if (is_read_remotely || IsolationUsesXactSnapshot())
    limit_ = pg::Instant{GetCurrentTransactionStartTimestamp()};
}

std::pair<TimestampTz, TimestampTz> WatermarkReader::readings_of(Timestamp local) {
  const TimestampTz first = zone_.earliest_at(local);
  const TimestampTz last = zone_.latest_at(local);
  if (first == last || zone_.offset_at(first) != zone_.offset_at(last)) return {first, last};
  const TimestampTz only = local - zone_.offset_at(first);
  return {only, only};
}

// The earliest local stamp that a row written at `start` or later can have.  When the clocks go
// back, 01:10 may come after 01:50.  When they go forward, a stamp of 02:30, which no clock showed,
// is read as 03:30.
Timestamp WatermarkReader::earliest_stamp_from(TimestampTz start) {
  const std::int64_t offset = zone_.offset_at(start);
  const std::int64_t skipped =
      std::max<std::int64_t>(offset - zone_.offset_at(start - USECS_PER_DAY), 0);
  const auto [first, last] = readings_of(start + offset);
  return start + zone_.offset_at(start - skipped) - (last - first);
}

std::string WatermarkReader::written_since(const std::string& column, pg::DateType type,
                                           TimestampTz start) {
  pg::Value bound = pg::to_value(pg::Instant{start});
  if (type == pg::DateType::timestamp) {
    bound = {TIMESTAMPOID, TimestampGetDatum(earliest_stamp_from(start)), false};
  } else if (type == pg::DateType::date) {
    bound = pg::to_value(clamp_day(floor_div(earliest_stamp_from(start), USECS_PER_DAY)));
  }
  const int utc = 0;
  return fmt::format("{} >= '{}'::{}", column,
                     pg::call(JsonEncodeDateTime, nullptr, bound.datum, bound.type, &utc),
                     pg::type_name(bound.type));
}

}  // namespace late_arrival::capture
