// Each date's status as a calendar in SVG: a strip for each year, a column for each week.
#pragma once

#include <span>

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html status_calendar(std::span<const DateStatus> dates);

}  // namespace late_arrival::insight
