// Whether a mart can be trusted to hear of every change.  These only look, and raise alerts;
// mart/repair.hpp has what changes subscriptions and triggers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/watch.hpp"
#include "mart/plan.hpp"

namespace late_arrival::mart {

// The triggers on the mart's table and on each source that it reads.
std::vector<capture::Watch> watches_of(const MartPlan& plan);

// Fails, saying that the mart is broken, if one of those has a fault.
void require_no_fault(const catalog::Mart& mart, const std::optional<std::string>& fault);

// Fails if changes to the mart's tables may be going unseen.  Writes nothing.
void require_watched(const MartPlan& plan);
// Whether something changed that no mark speaks of yet.  The next run will mark it.
bool has_drifted(const MartPlan& plan);

// Why the mart is broken, if it is.
std::optional<std::string> problem_of(const catalog::Mart& mart);
// The marts above it get an alert too, since their figures stand still with it.
void alert_broken(const catalog::Mart& mart, const std::string& problem);
void alert_if_broken(TableId mart);

}  // namespace late_arrival::mart
