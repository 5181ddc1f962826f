// The main loop of a worker.  Also that of the short-lived process which a backend starts to have
// the journal tidied.

#include "catalog/installation.hpp"
#include "journal/journal.hpp"
#include "pg/background.hpp"
#include "shmem/worker_slots.hpp"
#include "worker/crew.hpp"
#include "worker/jobs.hpp"

extern "C" {
#include "storage/ipc.h"
}

namespace late_arrival::worker {
namespace {

using SeatState = shmem::Seat::State;

// How long an idle worker waits for its next job before it exits.  A chore (a check or a tidy) is
// seldom followed by more work.
constexpr Duration kLingerAfterWork = 10 * kSecond;
constexpr Duration kLingerAfterChore = kSecond;
constexpr Duration kPatienceWithScheduler = kSecond;

void wake_scheduler(const shmem::LockedSlots& slots, Oid database) {
  const auto slot = slots->databases.find(database);
  if (slot != slots->databases.end() && slot->second.scheduler_latch != nullptr)
    SetLatch(slot->second.scheduler_latch);
}

// Whether a scheduler is there to hand out jobs.  One that is doing a long job itself does not
// count.  Its idle workers then exit, so that other databases can use their process slots.
bool has_scheduler_at_hand(const shmem::LockedSlots& slots) {
  const auto slot = slots->databases.find(MyDatabaseId);
  if (slot == slots->databases.end() || slot->second.scheduler_pid == 0) return false;
  const shmem::Seat* own_job = slots->seat_of(slot->second.scheduler_pid);
  return own_job == nullptr || !own_job->has_job() ||
         GetCurrentTimestamp() < own_job->started_at + kPatienceWithScheduler;
}

void report_back(SeatState state, const JobOutcome& outcome = {}) {
  const shmem::LockedSlots slots;
  shmem::Seat* seat = slots->seat_of(MyProcPid);
  seat->state = state;
  seat->outcome = outcome;
  wake_scheduler(slots, MyDatabaseId);
}

// Gives nothing when it is time to exit.
std::optional<Job> wait_for_job(Moment leave_at) {
  for (;;) {
    Moment wake_at = leave_at;
    {
      const shmem::LockedSlots slots;
      shmem::Seat* seat = slots->seat_of(MyProcPid);
      if (seat->state == SeatState::busy) return seat->job;
      if (!has_scheduler_at_hand(slots)) return std::nullopt;
      if (seat->state == SeatState::idle && GetCurrentTimestamp() >= leave_at)
        seat->state = SeatState::dismissed;
      if (seat->state == SeatState::dismissed) return std::nullopt;
      if (seat->state == SeatState::done) wake_at = GetCurrentTimestamp() + kSecond;
    }
    pg::sleep_until(wake_at);
  }
}

void serve_scheduler() {
  report_back(SeatState::idle);
  Moment leave_at = GetCurrentTimestamp() + kLingerAfterChore;
  while (const std::optional<Job> job = wait_for_job(leave_at)) {
    pg::reload_settings_if_asked();
    report_back(SeatState::done, perform(*job));
    pg::forget_cancellation();
    const Duration linger = job->is_chore() ? kLingerAfterChore : kLingerAfterWork;
    leave_at = std::max(leave_at, GetCurrentTimestamp() + linger);
  }
}

// Frees the seat at exit.  If it still has a job, no scheduler has collected the outcome.  Then
// have the launcher start one at once, to queue the work that follows from the job.
void leave_seat(int /*code*/, Datum /*argument*/) {
  const shmem::LockedSlots slots;
  shmem::Seat* seat = slots->seat_of(MyProcPid);
  if (seat == nullptr) return;
  const auto slot = slots->databases.find(seat->database);
  if (seat->has_job() && slot != slots->databases.end()) slot->second.next_due = DT_NOBEGIN;
  wake_scheduler(slots, seat->database);
  if (slots->launcher_latch != nullptr) SetLatch(slots->launcher_latch);
  *seat = {};
}

}  // namespace

extern "C" PGDLLEXPORT void late_arrival_worker_main(Datum database) {
  pg::handle_standard_signals();
  on_shmem_exit(leave_seat, 0);
  if (!take_seat(DatumGetObjectId(database))) return;
  pg::enter([&] {
    pg::connect_background(DatumGetObjectId(database));
    serve_scheduler();
  });
}

// Each source has a transaction of its own, to keep its locks short.
extern "C" PGDLLEXPORT void late_arrival_tidy_main(Datum database) {
  pg::handle_standard_signals();
  pg::enter([&] {
    pg::connect_background(DatumGetObjectId(database));
    std::vector<TableId> sources;
    pg::in_transaction("look for marks to tidy", [&] {
      if (catalog::installation::is_installed()) sources = journal::untidy_sources();
    });
    for (const TableId source : sources) perform({Job::Kind::tidy, source});
  });
}

}  // namespace late_arrival::worker
