// Checks that every change to a mart's tables will leave a mark.  These functions only inspect, and
// raise alerts.  Those that change subscriptions and triggers are in mart/repair.hpp.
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
// Whether the mart's tables, partitions or triggers have changed in a way that has no mark yet.
// The next run will repair that, and mark it.
bool has_drifted(const MartPlan& plan);

// Why the mart is broken, if it is.
std::optional<std::string> problem_of(const catalog::Mart& mart);
// Raises a "broken" alert.  The marts that read this one get one too, since they go stale with it.
void alert_broken(const catalog::Mart& mart, const std::string& problem);
void alert_if_broken(TableId mart);

}  // namespace late_arrival::mart
