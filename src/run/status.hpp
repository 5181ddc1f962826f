// What the views of marts have in common.
#pragma once

#include <map>
#include <optional>

#include "mart/plan.hpp"

namespace late_arrival::run {

// The mart whose id is a view function's argument.  The planner may call the function before it
// has applied the view's filter, so it gives nothing if the current role cannot read the mart.
std::optional<catalog::Mart> readable_mart(const pg::Call& call);

using FirstTouches = std::map<BusinessDate, pg::Instant>;

// An open range stands for the dates in it that the table has, or for one NULL if it has none.
FirstTouches list_pending(const mart::MartPlan& plan, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::run
