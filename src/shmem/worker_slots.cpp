#include "shmem/worker_slots.hpp"

#include <algorithm>
#include <csignal>
#include <memory>
#include <new>

#include "pg/error.hpp"

extern "C" {
#include "catalog/pg_control.h"
#include "common/controldata_utils.h"
#include "storage/shmem.h"
}

namespace late_arrival::shmem {
namespace {

constexpr const char* kSlotsName = "late_arrival worker slots";

WorkerSlots* slots = nullptr;
LWLock* slots_lock = nullptr;

Size slots_size() { return MAXALIGN(sizeof(WorkerSlots)) + max_worker_processes * sizeof(Seat); }

// Shared memory is set up before recovery begins, so pg_control still says how the server stopped.
bool was_shut_down_cleanly() {
  bool is_intact = false;
  ControlFileData* control = get_controlfile(DataDir, &is_intact);
  const bool was_clean = is_intact && control->state == DB_SHUTDOWNED;
  pfree(control);
  return was_clean;
}

// Sends SIGINT to each matching job that has not been cancelled yet, and `signal` to the others; 0
// sends nothing.  Gives whether any such job is still running.
bool signal_jobs(Job::Kind kind, TableId table, int signal) {
  const LockedSlots locked;
  bool any = false;
  for (Seat& seat : locked->seats) {
    if (seat.database != MyDatabaseId || seat.state != Seat::State::busy || seat.pid == MyProcPid ||
        seat.job.kind != kind || seat.job.table != table)
      continue;
    any = true;
    kill(seat.pid, std::exchange(seat.is_stopped, true) ? signal : SIGINT);
  }
  return any;
}

}  // namespace

DatabaseSlot* WorkerSlots::find_or_add(Oid database) {
  if (databases.size() == kMaxDatabases && !databases.contains(database)) return nullptr;
  return &databases[database];
}

Seat* WorkerSlots::seat_of(int pid) const {
  const auto seat = std::ranges::find(seats, pid, &Seat::pid);
  return seat != seats.end() ? &*seat : nullptr;
}

bool WorkerSlots::dismiss_idle_workers() const {
  bool any = false;
  for (Seat& seat : seats) {
    if (seat.state != Seat::State::idle || seat.database == MyDatabaseId) continue;
    seat.state = Seat::State::dismissed;
    SetLatch(seat.latch);
    any = true;
  }
  return any;
}

LockedSlots::LockedSlots() { LWLockAcquire(slots_lock, LW_EXCLUSIVE); }

LockedSlots::~LockedSlots() { LWLockRelease(slots_lock); }

WorkerSlots* LockedSlots::operator->() const { return slots; }

void request_slots() {
  RequestAddinShmemSpace(slots_size());
  RequestNamedLWLockTranche(kSlotsName, 1);
}

void attach_slots() {
  bool found = false;
  auto* memory = static_cast<char*>(ShmemInitStruct(kSlotsName, slots_size(), &found));
  slots = reinterpret_cast<WorkerSlots*>(memory);
  slots_lock = &GetNamedLWLockTranche(kSlotsName)->lock;
  if (found) return;
  new (memory) WorkerSlots;
  slots->seats = {reinterpret_cast<Seat*>(memory + MAXALIGN(sizeof(WorkerSlots))),
                  static_cast<std::size_t>(max_worker_processes)};
  std::ranges::uninitialized_value_construct(slots->seats);
  if (was_shut_down_cleanly()) slots->clean_start_at = GetCurrentTimestamp();
}

bool is_shared() { return slots != nullptr; }

void post(News news) {
  Latch* latch = nullptr;
  {
    const LockedSlots locked;
    DatabaseSlot* slot = locked->find_or_add(MyDatabaseId);
    if (slot == nullptr) return;
    // Whoever left the earlier news has set the latch.
    if (!slot->news.any()) {
      latch = slot->scheduler_latch != nullptr ? slot->scheduler_latch : locked->launcher_latch;
    }
    slot->news.dates |= news.dates;
    slot->news.overflow |= news.overflow;
    slot->news.schedule |= news.schedule;
  }
  if (latch != nullptr) SetLatch(latch);
}

std::vector<Seat> own_seats() {
  std::vector<Seat> own;
  if (!is_shared()) return own;
  own.reserve(max_worker_processes);
  const LockedSlots locked;
  std::ranges::copy_if(locked->seats, std::back_inserter(own),
                       [](const Seat& seat) { return seat.database == MyDatabaseId; });
  return own;
}

// A mart's function may catch the cancellation and go on, so in the end its process is terminated.
void stop_jobs(Job::Kind kind, TableId table) {
  constexpr Duration kPatience = 2 * kSecond;
  const TimestampTz terminate_at = GetCurrentTimestamp() + kPatience;
  while (is_shared() &&
         signal_jobs(kind, table, GetCurrentTimestamp() < terminate_at ? 0 : SIGTERM)) {
    pg_usleep(5 * kMillisecond);
    pg::check_for_interrupts();
  }
}

}  // namespace late_arrival::shmem
