// Tidying's work on the marks of one table: see journal/tidy.hpp.
#pragma once

#include <vector>

#include "core/ids.hpp"
#include "pg/session.hpp"

namespace late_arrival::journal {

// Needs the table's tidying lock.  `running` are the marts over it that have a run under way.
void fold_marks(TableId source, const std::vector<TableId>& running,
                const pg::HeldSnapshot& snapshot);

// Whether tidying has deleted any of the source's marks since the snapshot.
bool has_lost_marks_since(TableId source, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::journal
