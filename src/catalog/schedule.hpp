// When marts and feeds are due, as the background processes need to know it.  Reading this locks no
// table of a user.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/jobs.hpp"
#include "pg/datum.hpp"

namespace late_arrival::catalog::schedule {

// A mart's run, or a feed's pull.
struct Item {
  Job job;
  std::string name;
  // The mart, or the feed's target.  Both are InvalidOid once it has been dropped.
  Oid table = InvalidOid;
  Oid owner = InvalidOid;
  // Nothing if it is run by hand only.
  std::optional<Duration> every;
  // Whether it has to run to find out if anything changed: it is a feed, or reads a polled source.
  bool polls = false;
  // 0 is no limit.
  Duration timeout = 0;
  std::optional<pg::Instant> last_run_at;
  // How many times in a row it has failed.
  std::int32_t failures = 0;
  // The earliest time at which a worker may start it.
  Moment not_before = kNever;
};

// Every mart, then every feed.
std::vector<Item> all();
std::optional<Item> find(const Job& job);

// The "timeout" of create_mart().  Gives whether anything changed.
bool set_timeout(TableId mart, const std::optional<Interval>& timeout);

}  // namespace late_arrival::catalog::schedule
