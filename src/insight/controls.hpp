// Reads the report's figures about finality: closes, holds, decisions, adjustments and control
// totals.  control_tables.hpp draws them.
#pragma once

#include "insight/views.hpp"

namespace late_arrival::insight {

// Fills those members of `figures`.  `figures.closing.closed_through` must be set already.
void read_controls(const Views& views, const catalog::Mart& mart, Figures& figures);

}  // namespace late_arrival::insight
