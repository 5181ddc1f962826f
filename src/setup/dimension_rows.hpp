// Checks a dimension's existing rows against the arguments of track_dimension().
#pragma once

#include <string>

#include "dimension/table.hpp"

namespace late_arrival::setup {

// The error with which track_dimension() refuses a table.
pg::Error untrackable(Oid table, int sqlstate, const std::string& why);

// Fails if a member has duplicate rows or overlapping versions.  Warns if valid_to seems to be each
// version's last day, and inclusive_end was not given.
void check_rows_of(const dimension::Table& table);

}  // namespace late_arrival::setup
