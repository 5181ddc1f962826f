// The alerts about final figures.
#pragma once

#include "finality/outcome.hpp"

namespace late_arrival::finality {

// Raises the alerts that a run's outcome calls for.  Only the dates in `newly_held`, whose held
// difference is new or has changed, get a "held" alert.
void raise_alerts(const Outcome& outcome, const DateSet& newly_held);

// Raises one alert for each final date whose control totals do not match.  This is separate from
// raise_alerts() because a date can become final without any run, just by passing its horizon.  It
// skips the dates that have had such an alert since `since`, and those in `pending`, whose checked
// totals may be out of date.  Needs the mart's lock.
void alert_final_mismatches(const mart::MartPlan& plan, pg::Instant since,
                            const DateSet& pending = {});

}  // namespace late_arrival::finality
