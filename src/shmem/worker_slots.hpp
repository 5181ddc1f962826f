// The shared memory through which commits, the launcher, the schedulers and their workers talk to
// each other.
//
// Each database has a DatabaseSlot, and each worker a Seat.  One LWLock guards them all (see
// LockedSlots), and nothing that can fail runs under it.  They are only a hint: if a message is
// lost, the scheduler finds the work in the journal at its next sweep.
#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/static_vector.hpp>
#include <span>
#include <vector>

#include "core/jobs.hpp"
#include "pg/postgres.hpp"

extern "C" {
#include "storage/latch.h"
#include "storage/lwlock.h"
}

namespace late_arrival::shmem {

// What a commit tells a database's scheduler.
struct News {
  bool dates = false;     // the touched set has a new entry
  bool overflow = false;  // the set could not hold every date, so any mart may have work
  bool schedule = false;  // marts were set up or dropped

  [[nodiscard]] bool any() const { return dates || overflow || schedule; }
};

struct DatabaseSlot {
  News news;
  // When the launcher should start a scheduler even if there is no news.
  TimestampTz next_due = DT_NOBEGIN;
  TimestampTz next_sweep = DT_NOBEGIN;
  // No scheduler is started before then, whatever the news.
  TimestampTz not_before = DT_NOBEGIN;
  // Until then, a command such as DROP DATABASE needs the database to have no connections.
  TimestampTz kept_clear_until = DT_NOBEGIN;
  // When such a command last terminated our processes.  A job that this cut short has not failed.
  TimestampTz cleared_at = DT_NOBEGIN;
  bool logged_version_mismatch = false;
  int scheduler_pid = 0;
  Latch* scheduler_latch = nullptr;
};

// A worker takes a seat when it starts, and frees it when it exits, however it exits.  The
// scheduler moves it from idle to busy, the worker from busy to done, and the scheduler back.
struct Seat {
  enum class State : std::uint8_t { connecting, idle, busy, done, dismissed };

  // 0 if the seat is free.
  int pid = 0;
  Oid database = InvalidOid;
  Latch* latch = nullptr;
  State state = State::connecting;

  // The rest is for a seat that is busy or done.
  Job job = {};
  TimestampTz started_at = DT_NOBEGIN;
  // The table of the mart that it is running.
  Oid mart_table = InvalidOid;
  // stop_jobs() has cancelled the job, so its end does not count as a failure.
  bool is_stopped = false;
  JobOutcome outcome = {};

  [[nodiscard]] bool has_job() const { return state == State::busy || state == State::done; }
};

struct WorkerSlots {
  static constexpr std::size_t kMaxDatabases = 1024;
  using Slots = boost::container::flat_map<
      Oid, DatabaseSlot, std::less<>,
      boost::container::static_vector<std::pair<Oid, DatabaseSlot>, kMaxDatabases>>;

  Slots databases;
  // One for each process that max_worker_processes allows.
  std::span<Seat> seats;
  Latch* launcher_latch = nullptr;
  // When the server started, if that followed a clean shutdown.  A job that began earlier and never
  // ended was stopped by the shutdown, and did not crash.
  TimestampTz clean_start_at = DT_NOBEGIN;
  // A database is due, but no background worker slot is free for its scheduler.  The other
  // schedulers should finish and exit.
  bool crowded = false;
  // Tells the launcher to read the list of databases again.
  bool databases_changed = false;

  // Null if every slot is taken.
  DatabaseSlot* find_or_add(Oid database);
  // Null if there is no such seat.  0 finds a free one.
  [[nodiscard]] Seat* seat_of(int pid) const;
  // Tells the idle workers of all other databases to exit.  Gives whether there were any.
  bool dismiss_idle_workers() const;  // NOLINT(*-use-nodiscard)
};

class LockedSlots {
 public:
  LockedSlots();
  ~LockedSlots();
  LockedSlots(const LockedSlots&) = delete;
  LockedSlots& operator=(const LockedSlots&) = delete;

  WorkerSlots* operator->() const;
};

void request_slots();
void attach_slots();
// Whether the library was preloaded.  Without that there is no shared memory and no worker.
bool is_shared();

// Wakes the current database's scheduler, or the launcher if it has none.
void post(News news);

// A copy of the current database's seats.
std::vector<Seat> own_seats();

// Cancels the workers' jobs for a mart or a feed's target, and waits until they have ended.  The
// scheduler then does not restart them for a second, in which the caller can take the lock.  The
// caller must first check that the current role owns the table.
void stop_jobs(Job::Kind kind, TableId table);

}  // namespace late_arrival::shmem
