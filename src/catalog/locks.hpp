// Locks on the extension's own ids.  They show in pg_locks as advisory locks, with the table's id
// as classid and the purpose as objsubid, which no user's advisory lock can have.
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
  // Shared by the set-up calls that add a consumer to a source.  It keeps tidying away.
  subscribe,
  // Held by whoever counts a polled source's arrivals.  Nobody waits for it.
  count,
  // On a dimension, and on id 0 for all of them: see dimension/table.hpp.
  members,
  // On id 0.  Held by whoever migrates the rows of a restored dump.
  migrate,
  // Held during a run, and unlike the mart's lock not for the rest of the transaction.
  run,
  // Held by whoever looks whether a source has gone silent.  Nobody waits for it.
  silence,
};

// Locks last until the transaction ends.
void acquire(Purpose purpose, TableId id, LOCKMODE mode = ExclusiveLock);
bool try_acquire(Purpose purpose, TableId id);
void release(Purpose purpose, TableId id);
// Whether another transaction holds it.
bool is_taken(Purpose purpose, TableId id);

}  // namespace late_arrival::catalog::locks
