// How a scheduler starts workers, hands them jobs and collects the outcomes.  All that is known
// about a worker is in its seat in shared memory, so a new scheduler simply takes over the workers
// that the last one left.
#pragma once

#include <optional>
#include <vector>

#include "core/jobs.hpp"
#include "pg/background.hpp"
#include "shmem/worker_slots.hpp"

namespace late_arrival::worker {

// Takes a seat for the calling process.  Returns false if none is free, or if a command such as
// DROP DATABASE needs the database to have no connections.
bool take_seat(Oid database);

class Crew {
 public:
  // Returns a copy of each seat that has a job.  Seats whose job is done are set back to idle.
  std::vector<shmem::Seat> collect();

  static bool has_idle_worker();
  // Gives false if no worker is idle after all.
  static bool hand_over(const Job& job);
  // Starts one more worker, unless one is already starting.  Returns false if no worker can be
  // started for now.
  bool hire();
  // Whether the database has any worker.
  static bool exists();
  // Does the job in this process, in a seat of its own so that its owner can stop it.
  static JobOutcome stand_in(const Job& job);

 private:
  void follow_recruit();

  // The worker that has been started and is not ready yet, if any.
  BackgroundWorkerHandle* recruit_ = nullptr;
  Moment hire_from_ = kLongAgo;
};

}  // namespace late_arrival::worker
