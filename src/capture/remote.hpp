// Sources and origins whose rows are on another server.
//
// postgres_fdw takes one remote snapshot for the whole local transaction, even at READ COMMITTED.
// So a run can see a touch without seeing the change that it stands for:
//
//   the run's transaction           another connection
//   reads the foreign table
//                                   deletes a remote row, calls touch(), commits
//   sees the touch, and the row
//
// We cannot ask when the remote snapshot was taken.  We only know that it was after our transaction
// began.  So a run acknowledges a touch only if the touch was made before the transaction began,
// and had committed before we first read a remote table.  The run still recomputes the dates of the
// other touches, but leaves them pending for the next transaction.
#pragma once

#include <vector>

#include "catalog/sources.hpp"
#include "journal/journal.hpp"

namespace late_arrival::capture {

// Whether the table is foreign, has foreign partitions, or is a view that may read such a table.
bool is_remote(Oid table);
// Call it before reading such a table.
void note_remote_read();

// Removes from `backlog.seen` the touches that the remote snapshot may not reflect, so that they
// stay pending.  `polled` are the mart's polled sources, and `dates` the mart dates that the run is
// about to compute.
void keep_doubtful_work(TableId mart, const std::vector<catalog::Source>& polled,
                        const DateSet& dates, journal::Backlog& backlog,
                        const pg::HeldSnapshot& snapshot);

// Call it when a remote source is touched.  This transaction may have made the change itself,
// through the foreign table, and the change then becomes visible only at our commit.  So the touch
// is repeated just before the commit.
void touch_again_at_commit(TableId source, const DateSet& dates);

void watch_remote_transactions();

}  // namespace late_arrival::capture
