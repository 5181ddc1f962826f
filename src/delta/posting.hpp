// Posts pending changes to a mart's ledger: the stored groups, plus the rows that came, less the
// rows that went.
#pragma once

#include "delta/changes.hpp"
#include "delta/subtotals.hpp"

namespace late_arrival::delta {

// Adds the groups of those dates, as they now are, to `groups`.  Gives the dates for which that
// succeeded; the others have to be rebuilt.
DateSet post(const Changes& changes, const Ledger& ledger, const Subtotals& stored,
             const DateSet& dates, const pg::HeldSnapshot& snapshot, const pg::NamedRows& groups);

}  // namespace late_arrival::delta
