// Tidying's work on the marks of one table: see journal/tidy.hpp.
#pragma once

#include "core/ids.hpp"
#include "pg/session.hpp"

namespace late_arrival::journal {

// Deletes the marks that all consumers have acknowledged, adds their counts to the statistics, and
// condenses the rest if there are many.  The caller must hold the table's `tidy` lock.
void fold_marks(TableId source, const pg::HeldSnapshot& snapshot);

// Whether tidying has deleted any of the source's marks since the snapshot.
bool has_lost_marks_since(TableId source, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::journal
