// How far each consumer of marks has got, and whether it is failing.  A consumer is a mart, or a
// caller of claim_dates().  Only the holder of a consumer's lock writes its row.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/datum.hpp"
#include "pg/session.hpp"

namespace late_arrival::catalog::consumers {

// How far a consumer has got.
struct Position {
  TableId id;
  // It changes with every acknowledgement.
  std::optional<pg::Instant> last_run_at = {};
  // The acknowledged ids, as ranges in order.  An end is not part of its range.
  std::vector<MarkId> range_starts = {};
  std::vector<MarkId> range_ends = {};

  [[nodiscard]] bool has_acknowledged(MarkId mark) const;
};

Position position_of(TableId consumer, const pg::HeldSnapshot& snapshot);
// Of those who read the table, and of the table itself if it is a mart.  In order of id.
std::vector<Position> positions_on(TableId table, const pg::HeldSnapshot& snapshot);
// The tables whose marks it reads, besides its own.
std::vector<TableId> subscriptions_of(TableId consumer, const pg::HeldSnapshot& snapshot);

// Does nothing if it is there already.
void add(TableId consumer);
void remove(TableId consumer);

// Records the marks that a run has dealt with, in place of those recorded before.  Above READ
// COMMITTED it fails if another run has committed since the snapshot.  Gives the run's time stamp,
// which is later than the previous run's.
pg::Instant acknowledge(TableId consumer, const std::vector<MarkId>& marks,
                        const pg::HeldSnapshot& snapshot);
// The same, for a run that acknowledges nothing.
pg::Instant stamp(TableId consumer, const pg::HeldSnapshot& snapshot);
// Whether a run has committed that the snapshot does not see.
bool has_run_since(TableId consumer, const pg::HeldSnapshot& snapshot);
// Whether another transaction has run it since this one began.
bool has_run_beside_transaction(TableId consumer);

void count_failure(TableId mart, const std::string& error, pg::Instant retry_at);
// For a run that succeeded by finding nothing to do.
void clear_failures(TableId mart);
// As the calling statement sees it, so that a view's "state" agrees with its "last_error".
bool is_failing(TableId mart);

}  // namespace late_arrival::catalog::consumers
