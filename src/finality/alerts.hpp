// The alerts about final figures that a run raises.
#pragma once

#include "finality/outcome.hpp"

namespace late_arrival::finality {

// A date that stays held with the same difference raises nothing, so `newly_held` has the others.
void raise_alerts(const Outcome& outcome, const DateSet& newly_held);

}  // namespace late_arrival::finality
