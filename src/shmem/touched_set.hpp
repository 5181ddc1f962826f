// src/shmem is the extension's shared memory, which wakes the background processes when there is
// work.  It exists only if the library is preloaded.  Nothing in it has to last: the journal is the
// record of what must be done, and a scheduler reads that at every sweep.
//
// This file has the touched set: for all databases, the dates that have been written since a
// scheduler last looked.  worker_slots.hpp has the state that the launcher, the schedulers and
// their workers share.
//
// Say a transaction inserts three sales for 12 March.  Capture calls note_touched(), which keeps
// the count in the backend's own memory.  After the commit, (database, sales, 12 March) enters the
// set with 3 rows, and the database's scheduler is woken.  The scheduler finds sales in
// touched_sources() and queues the marts that read it.  It calls clear_touched() as it starts one.
//
// No wake-up is lost.  A commit adds its dates only after it has become visible, and a scheduler
// clears entries before it starts a run.  So either the run sees the commit, or the commit leaves
// an entry for a later run.  If the set is full, the commit sets News::overflow instead.
//
// One LWLock guards the set.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/calendar.hpp"
#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::shmem {

void request_set();
void attach_set();
void watch_transactions();

// Both take effect only when the transaction commits.  The second makes the scheduler read the
// configuration of marts and feeds again.
void note_touched(TableId source, BusinessDate date, std::int64_t rows);
void note_schedule_change();

// The current database's sources that have entries, in order.
std::vector<TableId> touched_sources();
// Gives whether there was anything to clear.
bool clear_touched(Oid database, std::optional<TableId> source = std::nullopt);

}  // namespace late_arrival::shmem
