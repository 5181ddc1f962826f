// Where commits, the launcher and the workers leave word for each other, in shared memory.
//
// Each database has a slot.  One LWLock guards them all, and nothing that can fail runs under it.
// The slots are only a hint: whatever they lose, a worker finds in the journal at its next sweep.
#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/static_vector.hpp>

#include "pg/postgres.hpp"

extern "C" {
#include "storage/latch.h"
#include "storage/lwlock.h"
}

namespace late_arrival::shmem {

// What a commit tells a database's worker.
struct News {
  bool dates = false;     // the touched set has a new entry
  bool overflow = false;  // the set could not hold every date, so any mart may have work
  bool schedule = false;  // marts were set up or dropped

  [[nodiscard]] bool any() const { return dates || overflow || schedule; }
};

struct DatabaseSlot {
  News news;
  // When to start a worker if there is no news.
  TimestampTz next_due = DT_NOBEGIN;
  TimestampTz next_sweep = DT_NOBEGIN;
  // No worker is started before then, whatever the news.
  TimestampTz not_before = DT_NOBEGIN;
  // Until then a command needs the database to have no connections.
  TimestampTz kept_clear_until = DT_NOBEGIN;
  bool logged_version_mismatch = false;
  int worker_pid = 0;
  Latch* worker_latch = nullptr;
};

struct WorkerSlots {
  static constexpr std::size_t kMaxDatabases = 1024;
  using Slots = boost::container::flat_map<
      Oid, DatabaseSlot, std::less<>,
      boost::container::static_vector<std::pair<Oid, DatabaseSlot>, kMaxDatabases>>;

  Slots databases;
  Latch* launcher_latch = nullptr;
  // A database is due and no worker slot is free, so workers should not linger.
  bool crowded = false;
  bool databases_changed = false;

  // Null if every slot is taken.
  DatabaseSlot* find_or_add(Oid database);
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

// Wakes the current database's worker, or the launcher if it has none.
void post(News news);

}  // namespace late_arrival::shmem
