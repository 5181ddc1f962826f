// Each date's status as a calendar in SVG.  Days have a strip for each year, with a column for each
// week.  Longer periods have a line for each year, on which each is a box as wide as its days.
#pragma once

#include <span>

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html status_calendar(std::span<const DateStatus> dates, const DatePeriods& periods);

}  // namespace late_arrival::insight
