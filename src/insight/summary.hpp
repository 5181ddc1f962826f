// The head of the report: the few figures that a controller looks for first.
#pragma once

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html summary(const Figures& figures);

}  // namespace late_arrival::insight
