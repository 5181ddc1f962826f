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
// We cannot ask when that snapshot was taken, only that it was after the transaction began.  So a
// run acknowledges a touch only if it was made before then, and had committed before we first read
// a remote table.  It works on the others too, and leaves them pending for the next transaction.
#pragma once

#include <vector>

#include "catalog/sources.hpp"
#include "journal/journal.hpp"

namespace late_arrival::capture {

// Whether the table is foreign, has foreign partitions, or is a view that may read such a table.
bool is_remote(Oid table);
// Call it before reading such a table.
void note_remote_read();

// Sees to it that what a run may get wrong for that reason stays pending.  `polled` are the mart's
// polled sources, and `dates` the mart dates that the run is about to compute.
void keep_doubtful_work(TableId mart, const std::vector<catalog::Source>& polled,
                        const DateSet& dates, journal::Backlog& backlog,
                        const pg::HeldSnapshot& snapshot);

// For a touch of a remote source.  The transaction may have made the change itself, through the
// foreign table, and then the change commits only when it does.  So the touch is repeated then.
void touch_again_at_commit(TableId source, const DateSet& dates);

void watch_remote_transactions();

}  // namespace late_arrival::capture
