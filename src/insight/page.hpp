// The report as one HTML page with no scripts and no references to other files.
#pragma once

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html page(const Figures& figures);

}  // namespace late_arrival::insight
