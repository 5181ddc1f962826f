// The table that a feed or a snapshot loads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/tables.hpp"
#include "pg/table.hpp"

namespace late_arrival::feed {

// Fails unless the current role may load the table.  It keeps no lock.
void require_loadable(Oid target);

// The columns that the user named, or else those of the primary key.
std::vector<std::string> key_of(const pg::OpenTable& target,
                                const std::optional<std::vector<std::string>>& named);

// Returns the target's id, and gives it one if it has none yet.
TableId enrol_target(Oid target, catalog::tables::Inherit inherit);

}  // namespace late_arrival::feed
