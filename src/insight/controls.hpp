// Reads what a controller signs for: closes, holds, decisions, adjustments and control totals.
#pragma once

#include "insight/views.hpp"

namespace late_arrival::insight {

// Fills those parts of the figures.
void read_controls(const Views& views, const catalog::Mart& mart, Figures& figures);

}  // namespace late_arrival::insight
