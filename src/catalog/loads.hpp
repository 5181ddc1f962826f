// What is remembered about a table that feeds or snapshots load.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/sql.hpp"

namespace late_arrival::catalog::loads {

// Waits for other loads of the target, and keeps them out until the transaction ends.  Above
// READ COMMITTED it fails if one has committed that the transaction cannot see.
void take_turn(TableId target);

// Gives false if a later snapshot has been applied.
bool record_snapshot(TableId target, pg::Instant taken_at);
std::string last_snapshot_time(TableId target);

// The rows, named "versions", have a position, a key, a version and is_kept.  It remembers the
// versions that the target will not show, and gives the positions of the stale ones, in order.  A
// remembered version after `credible_until` has a wrong time, and does not shut out its correction.
std::vector<std::int64_t> exchange_versions(TableId target, const pg::NamedRows& versions,
                                            pg::Instant credible_until);
// For when the target's keys come to mean something else.
void forget_versions(TableId target);

void forget(TableId target);

}  // namespace late_arrival::catalog::loads
