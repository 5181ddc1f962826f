// A quick way to learn that nothing is wrong with a table's partitions.
//
// Each run must know that every partition has our triggers and is on the stored list.  Opening them
// all would make a run's cost grow with their number, and an exclusive lock on any of them would
// block it.  So this reads the catalogs instead, with no lock.  A positive answer is cached until
// the server invalidates the table.  If it invalidates only some partitions, as after ANALYZE, only
// those are checked again.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::capture {

// `triggers` are the names that each partition must have.  False does not prove a fault: it tells
// the caller to lock the partitions and inspect them.
bool partitions_look_sound(TableId id, Oid table, const std::vector<std::string>& triggers);

// The table and its partitions, in any order and without locking those.
std::vector<Oid> with_partitions(Oid table);

}  // namespace late_arrival::capture
