// Draws each date's status as a calendar in SVG.  For a daily mart, each year is a grid with a
// column for each week.  For longer periods, each year is a line of boxes, and a box's width is in
// proportion to the length of its period.
#pragma once

#include <span>

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html status_calendar(std::span<const DateStatus> dates, const DatePeriods& periods);

}  // namespace late_arrival::insight
