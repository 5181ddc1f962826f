// The alerts about final figures.
#pragma once

#include "finality/outcome.hpp"

namespace late_arrival::finality {

// A date that stays held with the same difference raises nothing, so `newly_held` has the others.
void raise_alerts(const Outcome& outcome, const DateSet& newly_held);

// A date can turn final with no write and no run, just by passing its horizon.  This raises an
// alert for each final date whose control totals do not match, once.  It passes over the dates that
// have had such an alert since `since`.  `pending` has the dates whose totals may be out of date.
// Needs the mart's lock.
void alert_final_mismatches(const mart::MartPlan& plan, pg::Instant since,
                            const DateSet& pending = {});

}  // namespace late_arrival::finality
