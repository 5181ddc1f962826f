// What an origin's modification times say about when its rows were written.
//
// A time without a zone is ambiguous while the clocks go back: 01:10 may come after 01:50.  So a
// pull that reads any of the repeated hour reads all of it, and all of it is one version.
#pragma once

#include <string>

#include "capture/watermark.hpp"
#include "catalog/feeds.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::feed {

class OriginClock {
 public:
  // It must be made before the origin is read.
  OriginClock(const catalog::FeedConfig& config, Oid origin, pg::DateType type);

  // A condition on the column, true for each row written since the watermark less the overlap.
  std::string is_recent(const std::string& column, pg::Instant watermark);

  // How far a value lets the watermark go.  Not at all if it is NULL, infinite or in the future.
  std::optional<pg::Instant> progress_of(NullableDatum value);

  // Orders the versions of a row.  NULL comes first.  `type` is that of the origin's column, or
  // of the target's copy of it.
  pg::Instant version_of(pg::DateType type, NullableDatum value);

  // A version later than this has a wrong time, and must not shut out its own correction.
  [[nodiscard]] pg::Instant credible_until() const { return credible_until_; }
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
