// Looks at some of a table's rows, to tell a user who has named integers that are not dates.
#pragma once

#include "catalog/sources.hpp"

namespace late_arrival::setup {

void warn_if_no_dates(Oid table, const catalog::SourceConfig& config);

}  // namespace late_arrival::setup
