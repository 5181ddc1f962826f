// A scheduler's dealings with its workers.  What they are doing is all in their seats, so a new
// scheduler simply takes over the workers that the last one left.
#pragma once

#include <optional>
#include <vector>

#include "core/jobs.hpp"
#include "pg/background.hpp"
#include "shmem/worker_slots.hpp"

namespace late_arrival::worker {

// For the calling process.  Gives false if a command wants the database clear.
bool take_seat(Oid database);

class Crew {
 public:
  // The seats that have a job.  Those that were done are idle from now on.
  std::vector<shmem::Seat> collect();

  static bool has_idle_worker();
  // Gives false if no worker is idle after all.
  static bool hand_over(const Job& job);
  // Has one more worker start, unless one is on its way.  Gives false if none can be had for now.
  bool hire();
  // Whether the database has any worker.
  static bool exists();
  // Does the job in this process, in a seat of its own so that its owner can stop it.
  static JobOutcome stand_in(const Job& job);

 private:
  void follow_recruit();

  BackgroundWorkerHandle* recruit_ = nullptr;
  Moment hire_from_ = kLongAgo;
};

}  // namespace late_arrival::worker
