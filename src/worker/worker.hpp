// The worker module has the background processes, which run marts and pull feeds unasked.
//
//   launcher   one for the server; starts a scheduler for each database that has work
//   scheduler  one for each such database; decides what is done next, and raises "stale" alerts
//   worker     several for each scheduler; does one job at a time: a run, a pull, a check or a tidy
//
// Say that a sale for 12 March is inserted.  Its commit adds the table and the date to the touched
// set in shared memory, and sets the scheduler's latch.  The scheduler queues a run for each mart
// that reads the table (core/job_queue.hpp).  It puts the first job in the "seat" of an idle
// worker, which is that worker's entry in shared memory (shmem/worker_slots.hpp).  The worker runs
// the mart, and leaves the outcome in its seat.  If no worker process can be started, the scheduler
// does the job itself.  Schedulers and workers exit when they have been idle for a while.
//
//   launcher.cpp, scheduler.cpp, worker.cpp  the main loops of the three kinds of process
//   crew         how a scheduler starts workers, hands them jobs and collects the outcomes
//   jobs         does one job, and records its failure
//   lookout      finds the marts that have fallen behind
//   utility.cpp  stops processes that are in the way of DROP DATABASE, DROP TABLE and the like
#pragma once

namespace late_arrival::worker {

void register_launcher();

// Installs a ProcessUtility hook.  It ends our processes when a command needs a database to have no
// connections, and cancels a run whose table is being dropped.  It also wakes the scheduler after
// COMMIT PREPARED, because a prepared transaction's dates are not in the touched set.
void watch_utility_commands();

}  // namespace late_arrival::worker
