// The table that a feed or a snapshot loads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/tables.hpp"
#include "pg/table.hpp"

namespace late_arrival::feed {

// Fails unless the current role may load the table.  Takes no lock that it keeps.
void require_loadable(Oid target);

// The columns that the user named, or else those of the primary key.
std::vector<std::string> key_of(const pg::OpenTable& target,
                                const std::optional<std::vector<std::string>>& named);

TableId enrol_target(Oid target, catalog::tables::Inherit inherit);

}  // namespace late_arrival::feed
