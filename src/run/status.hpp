// What the views of marts have in common.
#pragma once

#include <optional>

#include "run/survey.hpp"

namespace late_arrival::run {

// The mart whose id is a view function's argument.  The planner may call the function before it
// has applied the view's filter, so it gives nothing if the current role cannot read the mart.
std::optional<catalog::Mart> readable_mart(const pg::Call& call);

}  // namespace late_arrival::run
