// A quick way to learn that nothing is wrong with a table's partitions.
//
// Each run must know that every partition has our triggers and is on the stored list.  Opening them
// all would make a run's cost grow with their number, and a lock on any of them
// would stop it.  So this reads the catalogs instead, with no lock.  A good answer is kept until
// the server says that the table has changed.  If only some partitions have, as after ANALYZE, only
// those are read again.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::capture {

// False says only that the partitions need a proper look.  `triggers` must be on each of them.
bool partitions_look_sound(TableId id, Oid table, const std::vector<std::string>& triggers);

// The table and its partitions, in any order and without locking those.
std::vector<Oid> with_partitions(Oid table);

}  // namespace late_arrival::capture
