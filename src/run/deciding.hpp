// What closes, reopenings and the three decisions have in common.
#pragma once

#include "run/run.hpp"

namespace late_arrival::run {

// Fails unless it is a mart with dates, for which the current role may decide.
catalog::Mart require_decidable(Oid table);

// Locks `marts`, `above`, and the marts under them that have the same owners.  So an approver can
// have those marts run without owning any.  It checks the current role's right to decide again once
// it has the locks, since the approvers may have changed while it waited.
std::vector<catalog::Mart> lock_to_decide(const std::vector<catalog::Mart>& marts,
                                          const std::vector<TableId>& above = {});

Day finite_day(const pg::Call& call, int position);
// The argument that gives the reason.  Fails if it is NULL or blank.
std::string reason_from(const pg::Call& call, int position, const catalog::Mart& mart);

// Records a close in the audit, and asks writers to copy what changed_rows() needs from now on.
void record_close(const mart::MartPlan& plan, Day through,
                  const std::optional<std::string>& reason);

}  // namespace late_arrival::run
