// Loading what a feed's origin has changed.
#pragma once

#include "catalog/feeds.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::feed {

struct Pulled {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t unchanged = 0;
  std::optional<pg::Instant> watermark;
};

// Runs as the target's owner.  The caller has locked the feed.
Pulled pull(const Feed& feed, const std::string& run_by);

// The origin's column that an argument means.  They fail if its type does not fit.
std::pair<pg::TableColumn, pg::DateType> modification_column(const pg::OpenTable& origin,
                                                             const std::string& name);
pg::TableColumn void_column(const pg::OpenTable& origin, const std::string& name);

}  // namespace late_arrival::feed
