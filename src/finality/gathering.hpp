// Turning a run's pending marks into evidence.
#pragma once

#include "finality/evidence.hpp"

namespace late_arrival::finality {

struct EvidenceWanted {
  DateSet dates;
  // Those of them on which the run applies what the marks stand for.
  DateSet applied;
  RunId run;
  // False after a restore, when the copies may be of other column numbers.
  bool may_read_copies;
};

// It keeps late_arrival.max_changed_rows rows at most, and counts the others.
void gather_evidence(const mart::MartPlan& plan, const mart::PendingWork& work,
                     const EvidenceWanted& wanted, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::finality
