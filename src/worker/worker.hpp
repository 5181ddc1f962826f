// The background processes.  A launcher, connected to no database, starts a worker for each
// database that is due.  A worker runs that database's feeds and marts, and exits when it has been
// idle.
#pragma once

namespace late_arrival::worker {

void register_launcher();

// Lets commands that need a database to themselves have it, and wakes the worker after
// COMMIT PREPARED, whose dates are not in the touched set.
void watch_utility_commands();

}  // namespace late_arrival::worker
