// The sources and marts that a piece of DDL reached, and what it means for their readers.
#pragma once

#include <optional>
#include <vector>

#include "capture/watch.hpp"

namespace late_arrival::ddl {

// Nothing unless the id is that of a source or mart whose table exists.
std::optional<capture::Watch> watch_of(TableId id);
// The sources and marts that the table is, or is part of.
std::vector<TableId> watched_families(Oid table);

// Raises an alert for the table itself, if it is a broken mart, and for each broken reader.
void check_marts_around(TableId id);
// Writes may have gone unseen, or may from now on.
void distrust(TableId id);
// A column was added, dropped, renamed or given another type.
void follow_columns(TableId id, bool only_renames = false);

}  // namespace late_arrival::ddl
