// The report as one HTML page that loads nothing and runs nothing.
#pragma once

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

Html page(const Figures& figures);

}  // namespace late_arrival::insight
