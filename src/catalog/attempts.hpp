// The record that a worker has begun a run or a pull.
//
// A run that exhausts memory can crash the server, and its transaction then leaves no trace.  So
// the worker first commits a row that says what it is about to do, and the run's own transaction
// clears that row.  A worker that finds the row still set knows that the run never ended.
#pragma once

#include <optional>

#include "core/jobs.hpp"
#include "pg/datum.hpp"

namespace late_arrival::catalog::attempts {

// Also sets synchronous_commit to "local" for the transaction, so that the row survives a crash
// without the commit waiting for a standby.
void begin(const Job& job);
void end(const Job& job);
// The start time of the job's last attempt, if that never ended.
std::optional<pg::Instant> unfinished(const Job& job);

}  // namespace late_arrival::catalog::attempts
