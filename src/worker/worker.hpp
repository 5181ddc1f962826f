// The background processes.
//
//   launcher    one for the server; starts a scheduler for each database that has work
//   scheduler   one for each such database; decides what is done next, and raises "stale" alerts
//   worker      several for each scheduler; does one job at a time: a run, a pull, a check or
//   tidying
//
// Say that a sale is inserted.  Its commit sets the scheduler's latch.  The scheduler finds the
// source in the touched set, queues a run for each mart that reads it (core/job_queue.hpp), and
// puts the first in an idle worker's seat (crew.hpp).  The worker does it (jobs.hpp), and leaves
// the outcome in its seat.  If no process can be started, the scheduler does the job itself.  Both
// exit when they have been idle for a while.
#pragma once

namespace late_arrival::worker {

void register_launcher();

// Lets commands that need a database or a mart's table to themselves have it, and wakes the
// scheduler after COMMIT PREPARED, whose dates are not in the touched set.
void watch_utility_commands();

}  // namespace late_arrival::worker
