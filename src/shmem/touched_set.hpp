// The touched set: the dates written since a scheduler last looked, for all databases.
//
// It only tells schedulers which sources to look at; the journal says what to do.  A commit adds
// its dates after it has become visible, and a scheduler clears entries before it starts a run, so
// a commit is either seen by the run or leaves an entry behind.  A commit that finds the set full
// says so in its database's slot instead.  One LWLock guards the set.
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

// Both take effect if the transaction commits.
void note_touched(TableId source, BusinessDate date, std::int64_t rows);
void note_schedule_change();

// The current database's sources that have entries, in order.
std::vector<TableId> touched_sources();
// Gives whether there was anything to clear.
bool clear_touched(Oid database, std::optional<TableId> source = std::nullopt);

}  // namespace late_arrival::shmem
