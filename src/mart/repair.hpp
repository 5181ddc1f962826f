// Catching up with changes that no event trigger saw.
//
// For example, CREATE OR REPLACE VIEW can make a mart read another table.  Before the mart's next
// run, that table gets triggers and the mart is subscribed to it.
#pragma once

#include "mart/plan.hpp"

namespace late_arrival::mart {

// Subscribes the mart to the tables that the plan reads, and drops the triggers of joined tables
// that no mart reads any more.  Returns whether anything changed: if so, the plan is out of date.
// Needs the mart's lock.
[[nodiscard]] bool repair_subscriptions(const MartPlan& plan);

// Calls capture::Watch::mend() for the mart and each source.  Fails if a fault remains.
void repair_triggers(const MartPlan& plan);

}  // namespace late_arrival::mart
