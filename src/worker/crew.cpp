#include "worker/crew.hpp"

#include <algorithm>

#include "worker/jobs.hpp"

namespace late_arrival::worker {
namespace {

// How long to wait before starting another worker, after one has died before it was ready.  That
// happens if the database allows no connections.
constexpr Duration kPauseAfterFalseStart = kSecond;

void assign(shmem::Seat& seat, const Job& job) {
  seat = {seat.pid, seat.database,        seat.latch, shmem::Seat::State::busy,
          job,      GetCurrentTimestamp()};
}

bool is_crowded() {
  const shmem::LockedSlots slots;
  return slots->crowded;
}

}  // namespace

bool take_seat(Oid database) {
  const shmem::LockedSlots slots;
  const shmem::DatabaseSlot* slot = slots->find_or_add(database);
  shmem::Seat* seat = slots->seat_of(0);
  if (slot == nullptr || seat == nullptr || slot->kept_clear_until > GetCurrentTimestamp())
    return false;
  *seat = {MyProcPid, database, MyLatch};
  return true;
}

std::vector<shmem::Seat> Crew::collect() {
  follow_recruit();
  std::vector<shmem::Seat> seats;
  seats.reserve(max_worker_processes);
  const shmem::LockedSlots slots;
  for (shmem::Seat& seat : slots->seats) {
    if (seat.database != MyDatabaseId || !seat.has_job()) continue;
    seats.push_back(seat);
    if (seat.state == shmem::Seat::State::done) seat.state = shmem::Seat::State::idle;
  }
  return seats;
}

bool Crew::has_idle_worker() {
  return std::ranges::count(shmem::own_seats(), shmem::Seat::State::idle, &shmem::Seat::state) > 0;
}

// Always choosing the first idle worker leaves the spare ones idle, so that they exit.
bool Crew::hand_over(const Job& job) {
  const shmem::LockedSlots slots;
  for (shmem::Seat& seat : slots->seats) {
    if (seat.database != MyDatabaseId || seat.state != shmem::Seat::State::idle) continue;
    assign(seat, job);
    SetLatch(seat.latch);
    return true;
  }
  return false;
}

void Crew::follow_recruit() {
  if (recruit_ == nullptr) return;
  pid_t pid = 0;
  if (GetBackgroundWorkerPid(recruit_, &pid) == BGWH_STOPPED) {
    hire_from_ = GetCurrentTimestamp() + kPauseAfterFalseStart;
  } else if (std::ranges::none_of(shmem::own_seats(), [&](const shmem::Seat& seat) {
               return seat.pid == pid && seat.state != shmem::Seat::State::connecting;
             })) {
    return;
  }
  pfree(std::exchange(recruit_, nullptr));
}

bool Crew::hire() {
  follow_recruit();
  if (recruit_ != nullptr) return true;
  if (GetCurrentTimestamp() < hire_from_ || is_crowded()) return false;
  if (pg::call(pg::start_background, "late_arrival worker", "late_arrival_worker_main",
               MyDatabaseId, &recruit_))
    return true;
  // No process slot is free.  An idle worker of another database may be occupying one.
  const shmem::LockedSlots slots;
  return slots->dismiss_idle_workers();
}

bool Crew::exists() { return !shmem::own_seats().empty(); }

JobOutcome Crew::stand_in(const Job& job) {
  if (!take_seat(MyDatabaseId)) return {JobOutcome::Result::blocked};
  {
    const shmem::LockedSlots slots;
    assign(*slots->seat_of(MyProcPid), job);
  }
  const JobOutcome outcome = perform(job);
  const shmem::LockedSlots slots;
  *slots->seat_of(MyProcPid) = {};
  pg::forget_cancellation();
  return outcome;
}

}  // namespace late_arrival::worker
