// What closes, reopenings and the three decisions have in common.
#pragma once

#include "run/run.hpp"

namespace late_arrival::run {

// Fails unless it is a mart with dates, for which the current role may decide.
catalog::Mart require_decidable(Oid table);

// Locks the marts, those in `above`, and those under them that have the same owners.  An approver
// has them run although it owns none.  It fails if the current role can no longer decide for
// `marts` once it has the locks.
std::vector<catalog::Mart> lock_to_decide(const std::vector<catalog::Mart>& marts,
                                          const std::vector<TableId>& above = {});

Day finite_day(const pg::Call& call, int position);
// It must not be blank.
std::string reason_from(const pg::Call& call, int position, const catalog::Mart& mart);

// Records a close, whose dates need evidence from now on.
void record_close(const mart::MartPlan& plan, Day through,
                  const std::optional<std::string>& reason);

}  // namespace late_arrival::run
