// Finds the sources and marts that a DDL command affects, and marks or checks the marts that read
// them.
#pragma once

#include <optional>
#include <vector>

#include "capture/watch.hpp"

namespace late_arrival::ddl {

// Nothing unless the id is that of a source or mart whose table exists.
std::optional<capture::Watch> watch_of(TableId id);
// The table itself and its ancestors, as far as they are sources or marts.
std::vector<TableId> watched_families(Oid table);

// Raises an alert for the table itself, if it is a broken mart, and for each broken reader.
void check_marts_around(TableId id);
// Call it when the triggers may have missed writes, or may from now on.  It marks all the table's
// dates, and raises an alert for each mart that is broken.
void distrust(TableId id);
// A column was added, dropped, renamed or given another type.
void follow_columns(TableId id, bool only_renames = false);

}  // namespace late_arrival::ddl
