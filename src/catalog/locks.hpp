// Locks on the extension's own ids.  pg_locks shows them as advisory locks, with the table's id as
// classid and the purpose as objsubid.  Users' advisory locks have an objsubid of 1 or 2, so they
// never conflict with ours.
#pragma once

#include <cstdint>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog::locks {

enum class Purpose : std::uint16_t {
  // Held by whoever runs or reconfigures a mart.
  mart = 19'501,
  // Held by whoever deletes a source's marks.  Nobody waits for it.
  tidy,
  // Held in share mode while a consumer is being added to a source.  Tidying skips the source
  // meanwhile, so that it cannot delete marks that the new consumer needs.
  subscribe,
  // Held by whoever counts a polled source's arrivals.  Nobody waits for it.
  count,
  // On a dimension, and on id 0 for all of them: see dimension/table.hpp.
  members,
  // On id 0.  Held by whoever migrates the rows of a restored dump.
  migrate,
  // Held while a run is under way, so that tidying can tell.  Unlike the mart's lock, it is
  // released when the run ends.
  run,
  // Held by whoever checks whether a source has gone silent.  Nobody waits for it.
  silence,
};

// A lock lasts until the transaction ends, or until release().
void acquire(Purpose purpose, TableId id, LOCKMODE mode = ExclusiveLock);
bool try_acquire(Purpose purpose, TableId id);
void release(Purpose purpose, TableId id);
// Whether another transaction holds it.
bool is_taken(Purpose purpose, TableId id);

}  // namespace late_arrival::catalog::locks
