// Whether the rows that a dimension already has fit the way that it is being tracked.
#pragma once

#include <string>

#include "dimension/table.hpp"

namespace late_arrival::setup {

// The refusal of track_dimension().
pg::Error untrackable(Oid table, int sqlstate, const std::string& why);

// Fails if some member has two rows at one time.  Warns if the ends look inclusive and the
// configuration does not say so.
void check_rows_of(const dimension::Table& table);

}  // namespace late_arrival::setup
