// Posts pending changes to a mart's subtotals: the stored groups, plus the rows that came, less the
// rows that went.
#pragma once

#include "delta/changed_rows.hpp"
#include "delta/subtotals.hpp"

namespace late_arrival::delta {

// Adds the groups of those dates, as they now are, to `groups`.  Gives the dates for which that
// succeeded; the others have to be rebuilt.
DateSet post(const ChangedRows& changes, const SubtotalPlan& subtotal_plan, const Subtotals& stored,
             const DateSet& dates, const pg::HeldSnapshot& snapshot, const pg::NamedRows& groups);

}  // namespace late_arrival::delta
