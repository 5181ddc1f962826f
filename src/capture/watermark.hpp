// Reading a table from a watermark on, as polled sources and feeds both do.
//
// With a watermark of 12:00 and an overlap of five minutes, a reader asks for the rows stamped from
// 11:55 on.  It then moves the watermark to the latest stamp that it saw, but never past limit().
#pragma once

#include <string>
#include <utility>

#include "pg/time_zone.hpp"

namespace late_arrival::capture {

class WatermarkReader {
 public:
  // Construct it before the table is read.  Stamps without a time zone are taken to be in `zone`.
  WatermarkReader(Oid table, pg::TimeZone zone);

  // A condition on the column that lets through every row stamped at `start` or later.  It compares
  // with a constant of the column's own type, which an index or a foreign server can use.
  std::string written_since(const std::string& column, pg::DateType type, TimestampTz start);

  // The read will see every transaction that committed before this time.
  [[nodiscard]] pg::Instant limit() const { return limit_; }

  // The first and last moments that a local time can mean, which differ only at a clock change.
  std::pair<TimestampTz, TimestampTz> readings_of(Timestamp local);

 private:
  Timestamp earliest_stamp_from(TimestampTz start);

  pg::TimeZone zone_;
  pg::Instant limit_;
};

}  // namespace late_arrival::capture
