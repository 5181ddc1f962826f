// The role that tracked a table which it does not own, as dbt's role does with a loader's tables.
#pragma once

#include "core/ids.hpp"

namespace late_arrival::catalog::trackers {

// Whether the current role has the privileges of that role.
bool is_current_role(TableId source);
void record_current_role(TableId source);
void forget(TableId source);

}  // namespace late_arrival::catalog::trackers
