#pragma once

#include "catalog/sources.hpp"

namespace late_arrival::capture {

// Adds the table's rows to the arrival statistics.  The caller's lock must keep writers out.
void count_existing_rows(const catalog::Source& source);

}  // namespace late_arrival::capture
