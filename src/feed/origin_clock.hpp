// Interprets an origin's modification times.
//
// A time without a zone is ambiguous when the clocks go back at the end of summer time: 01:10 may
// come after 01:50.  So a pull that reads any of the repeated hour reads all of it, and all times
// in that hour count as equal.
#pragma once

#include <string>

#include "capture/watermark.hpp"
#include "catalog/feeds.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::feed {

class OriginClock {
 public:
  // Construct it before reading the origin.
  OriginClock(const catalog::FeedConfig& config, Oid origin, pg::DateType type);

  // A condition on the column, true for each row written since the watermark less the overlap.
  std::string is_recent(const std::string& column, pg::Instant watermark);

  // The time to which a row with this modification time lets the watermark advance.  Nullopt if the
  // value is NULL, infinite or in the future.
  std::optional<pg::Instant> progress_of(NullableDatum value);

  // Converts a modification time to an instant by which the versions of a row are ordered.  NULL
  // sorts first.  `type` is that of the origin's column, or of the target's copy of that column.
  pg::Instant version_of(pg::DateType type, NullableDatum value);

  // Whether `version` is older than `held`, the version already loaded.  A time that is further in
  // the future than the overlap must be wrong.  A row that was loaded with one must not block its
  // own correction, so a version with a credible time is never stale beside it.
  [[nodiscard]] bool is_stale(pg::Instant version, pg::Instant held) const {
    return version < held && (held <= credible_until_ || version > credible_until_);
  }

 private:
  pg::DateType type_;
  pg::TimeZone zone_;
  capture::WatermarkReader reader_;
  Interval overlap_;
  pg::Instant credible_until_;
};

}  // namespace late_arrival::feed
