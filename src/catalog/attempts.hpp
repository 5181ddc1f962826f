// The record that a worker has begun a run or a pull.
//
// A run that exhausts memory takes the whole server down, and with it every trace of that run.  So
// the worker first commits a row that says what it is about to do, and the run's own transaction
// clears that row.  Whoever finds it still there knows that the run never ended.
#pragma once

#include <optional>

#include "core/jobs.hpp"
#include "pg/datum.hpp"

namespace late_arrival::catalog::attempts {

// Also makes the transaction's commit wait for the disk, and for no standby.
void begin(const Job& job);
void end(const Job& job);
// When an attempt began that has not ended.
std::optional<pg::Instant> unfinished(const Job& job);

}  // namespace late_arrival::catalog::attempts
