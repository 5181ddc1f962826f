// Whether a mart can be trusted to hear of every change.
#pragma once

#include <optional>
#include <string>

#include "mart/plan.hpp"

namespace late_arrival::mart {

// Fails if changes to the mart's tables may be going unseen.  Writes nothing.
void require_watched(const MartPlan& plan);
// Whether something changed that no mark speaks of yet.  The next run will mark it.
bool has_drifted(const MartPlan& plan);

// The plan for a run, after following whatever changed behind the event triggers' backs.
MartPlan mended_plan(const catalog::Mart& mart);

// Why the mart is broken, if it is.
std::optional<std::string> problem_of(const catalog::Mart& mart);
// The marts above it get an alert too, since their figures stand still with it.
void alert_broken(const catalog::Mart& mart, const std::string& problem);
void alert_if_broken(TableId mart);

// Ends the pause of a restored database.  A dump need not hold every table, nor all of one moment,
// so each mart is checked in full at its next run.
void resume();

}  // namespace late_arrival::mart
