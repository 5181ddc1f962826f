// Loading what a feed's origin has changed.
#pragma once

#include "catalog/feeds.hpp"

namespace late_arrival::feed {

struct Pulled {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t unchanged = 0;
  std::optional<pg::Instant> watermark;
};

// Runs as the target's owner.  The caller has locked the feed.
Pulled pull(const catalog::Feed& feed, const std::string& run_by);

}  // namespace late_arrival::feed
