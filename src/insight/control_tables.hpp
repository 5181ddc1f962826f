// Draws the report's sections on closes, holds, decisions, adjustments and control totals.
#pragma once

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html closes_section(const Figures& figures);
Html held_totals_section(const Figures& figures);
Html decisions_section(const Figures& figures);
// Call these three only if the section has at least one row.
Html adjustments_section(const Figures& figures);
Html control_totals_section(const Figures& figures);
Html held_rows_section(const Figures& figures);

}  // namespace late_arrival::insight
