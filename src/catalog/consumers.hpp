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
  // Every acknowledgement changes this, so comparing it shows whether the consumer has run.
  std::optional<pg::Instant> last_run_at = {};
  // The ids of the marks that it has processed, as sorted ranges that exclude their ends.
  std::vector<MarkId> range_starts = {};
  std::vector<MarkId> range_ends = {};

  [[nodiscard]] bool has_acknowledged(MarkId mark) const;
};

Position position_of(TableId consumer, const pg::HeldSnapshot& snapshot);
// The positions of the table's consumers, and of the table itself if it is a mart, sorted by id.
std::vector<Position> positions_on(TableId table, const pg::HeldSnapshot& snapshot);
// The tables whose marks the consumer reads.  It also reads marks under its own id.
std::vector<TableId> subscriptions_of(TableId consumer, const pg::HeldSnapshot& snapshot);

// Does nothing if it is there already.
void add(TableId consumer);
void remove(TableId consumer);

// Records the marks that a run has dealt with, in place of those recorded before.  Above READ
// COMMITTED it fails if another run has committed since the snapshot.  Gives the run's time stamp,
// which is later than the previous run's.
pg::Instant acknowledge(TableId consumer, const std::vector<MarkId>& marks,
                        const pg::HeldSnapshot& snapshot);
// Like acknowledge(), but it leaves the recorded marks as they are.
pg::Instant stamp(TableId consumer, const pg::HeldSnapshot& snapshot);
// Whether a run has committed that the snapshot does not see.
bool has_run_since(TableId consumer, const pg::HeldSnapshot& snapshot);
// Whether another transaction has run the consumer since the current transaction began.
bool has_run_beside_transaction(TableId consumer);

void count_failure(TableId mart, const std::string& error, pg::Instant retry_at);
// For a run that succeeded by finding nothing to do.
void clear_failures(TableId mart);
// Reads with the calling statement's snapshot, so that a view's "state" column agrees with its
// "last_error".
bool is_failing(TableId mart);

}  // namespace late_arrival::catalog::consumers
