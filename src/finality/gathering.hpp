// Stores the row copies of a run's pending marks as evidence (see evidence.hpp).
#pragma once

#include "finality/evidence.hpp"

namespace late_arrival::finality {

struct EvidenceWanted {
  DateSet dates;
  // Those of `dates` on which the run applies the changes.  Their evidence gets `run` as its
  // run_id.
  DateSet applied;
  RunId run;
  // False after a restore.  Copies identify columns by number, and a restore can renumber them.
  bool may_read_copies;
};

// Stores at most late_arrival.max_changed_rows rows, and only counts the others.
void gather_evidence(const mart::MartPlan& plan, const mart::PendingWork& work,
                     const EvidenceWanted& wanted, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::finality
