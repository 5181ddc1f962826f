// The report's sections on what a controller signs for.
#pragma once

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html closes_section(const Figures& figures);
Html held_totals_section(const Figures& figures);
Html decisions_section(const Figures& figures);
// These three need a row to show.
Html adjustments_section(const Figures& figures);
Html control_totals_section(const Figures& figures);
Html held_rows_section(const Figures& figures);

}  // namespace late_arrival::insight
