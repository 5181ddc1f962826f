// The second half of a run: comparing the mart's table with its query where that may have changed,
// and writing, holding or leaving aside the difference.
#pragma once

#include "delta/recompute.hpp"
#include "finality/publish_decision.hpp"
#include "run/run.hpp"

namespace late_arrival::run {

// Fills in the summary.  The caller must have set `summary.run.started_at`.
void publish(const mart::MartPlan& plan, const finality::Rules& rules,
             const mart::PendingWork& work, const finality::Overrides& overrides,
             delta::Recomputation& recomputation, const pg::HeldSnapshot& snapshot,
             mart::Progress& progress, RunSummary& summary);

}  // namespace late_arrival::run
