// Doing one job, in transactions of its own.
//
// A run or a pull takes two transactions.  The first makes sure that it is due and that nothing is
// locked, and records the attempt (catalog/attempts.hpp).  The second does the work, within its
// time limit.  If that fails, a third counts the failure.
#pragma once

#include "core/jobs.hpp"

namespace late_arrival::worker {

JobOutcome perform(const Job& job);

}  // namespace late_arrival::worker
