#include "worker/worker.hpp"

#include <algorithm>

#include "catalog/consumers.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/settings.hpp"
#include "journal/journal.hpp"
#include "journal/tidy.hpp"
#include "pg/background.hpp"
#include "pg/table.hpp"
#include "run/run.hpp"
#include "shmem/touched_set.hpp"
#include "shmem/worker_slots.hpp"
#include "worker/feeds.hpp"
#include "worker/schedule.hpp"

extern "C" {
#include "commands/dbcommands.h"
#include "storage/ipc.h"
#include "utils/guc.h"
}

namespace late_arrival::worker {
namespace {

// How long a worker waits for more work before it exits.
constexpr TimestampTz kLinger = 10 * USECS_PER_SEC;
// How soon it comes back to a mart that someone else is running, or whose table is locked.
constexpr TimestampTz kRetryWhenBusy = USECS_PER_SEC / 2;
// Commits to a paused database post news too, and must not start a process each.
constexpr TimestampTz kRetryWhenPaused = USECS_PER_SEC / 2;
// While the touched set is full every commit posts news, and that must not keep a worker spinning.
constexpr long kPauseAfterOverflowMicroseconds = 50'000;

void connect(Oid database) {
  pg::connect_background(database);
  // One locked table must not hold up the other marts.  And if a user's transaction and a run wait
  // for each other, the run gives way before the deadlock check can pick the user.
  pg::call(SetConfigOption, "lock_timeout", "200ms", PGC_SUSET, PGC_S_OVERRIDE);
}

// Each source has a transaction of its own, to keep its locks short.  A paused database is tidied
// only at its writers' request, which a restore never makes.
void tidy_database() {
  std::vector<TableId> sources;
  pg::in_transaction("look for marks to tidy", [&] {
    if (catalog::installation::is_installed()) sources = journal::untidy_sources();
  });
  for (const TableId source : sources) {
    pg::in_transaction("tidy the journal", [&] { journal::tidy(source); });
  }
}

// Says so in the log, once for each start of the server.
bool waits_for_update() {
  const std::optional<pg::Error> mismatch = catalog::installation::version_mismatch();
  if (!mismatch) return false;
  bool is_news = false;
  {
    const shmem::LockedSlots slots;
    shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId);
    is_news = slot != nullptr && !std::exchange(slot->logged_version_mismatch, true);
  }
  if (is_news) {
    pg::report(WARNING,
               fmt::format("marts of database \"{}\" are paused",
                           pg::call(get_database_name, MyDatabaseId)),
               *mismatch);
  }
  return true;
}

class Worker {
 public:
  void run() {
    TimestampTz idle_since = GetCurrentTimestamp();
    for (;;) {
      const shmem::News news = take_news();
      const bool sweeping = GetCurrentTimestamp() >= next_sweep_;
      if (sweeping || news.overflow) shmem::clear_touched(MyDatabaseId);
      const bool reload = std::exchange(doubts_schedule_, false) || sweeping || news.schedule;
      if (reload && !load_schedule()) return;
      if (sweeping || news.overflow) schedule_.want_all();
      for (const TableId source : shmem::touched_sources()) schedule_.want_readers_of(source);

      if (pull_due_feeds()) idle_since = GetCurrentTimestamp();
      if (run_due_marts() && !sweeping) idle_since = GetCurrentTimestamp();
      if (sweeping) finish_sweep();
      if (news.overflow) pg_usleep(kPauseAfterOverflowMicroseconds);

      const TimestampTz next = std::min({schedule_.next_due(), feeds_.next_due(), next_sweep_});
      const TimestampTz leave_at = idle_since + kLinger;
      if (leave(next, GetCurrentTimestamp() >= leave_at)) return;
      pg::sleep_until(std::min(next, leave_at));
    }
  }

 private:
  shmem::News take_news() {
    const shmem::LockedSlots slots;
    shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId);
    if (slot == nullptr) return {};
    next_sweep_ = slot->next_sweep;
    // If we die from here on, the next worker starts soon and finds the work in the journal.
    slot->next_due = DT_NOBEGIN;
    return std::exchange(slot->news, {});
  }

  // Gives false if there is nothing here to serve.
  bool load_schedule() {
    bool installed = false;
    bool in_use = false;
    const auto failure = pg::in_transaction("read the schedule", [&] {
      installed = catalog::installation::is_installed();
      in_use = installed && catalog::installation::is_active() && !waits_for_update();
      if (!in_use) return;
      schedule_.load();
      feeds_.load();
    });
    if (failure || in_use) return !failure;

    shmem::clear_touched(MyDatabaseId);
    const shmem::LockedSlots slots;
    const auto slot = slots->databases.find(MyDatabaseId);
    if (slot == slots->databases.end()) return false;
    slot->second.next_due = DT_NOEND;
    slot->second.not_before = installed ? GetCurrentTimestamp() + kRetryWhenPaused : DT_NOBEGIN;
    if (!installed && !slot->second.news.any()) slots->databases.erase(slot);
    return false;
  }

  void finish_sweep() {
    tidy_database();
    next_sweep_ = GetCurrentTimestamp() + catalog::settings::sweep_interval_seconds * USECS_PER_SEC;
    const shmem::LockedSlots slots;
    if (shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId))
      slot->next_sweep = next_sweep_;
  }

  // Tells the launcher when to start the next worker, if this one should go.
  static bool leave(TimestampTz next_due, bool is_idle) {
    const shmem::LockedSlots slots;
    shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId);
    if (slot == nullptr) return true;
    // Only the first news sets the latch, and any wait during a run may have reset it since.
    if (slot->news.any()) SetLatch(MyLatch);
    if (!slots->crowded && (!is_idle || slot->news.any())) return false;
    // A database that always has work must queue behind those that are waiting.
    slot->next_due = std::max(next_due, GetCurrentTimestamp());
    slot->not_before = DT_NOBEGIN;
    return true;
  }

  bool pull_due_feeds() {
    const FeedSchedule::Round round = feeds_.pull_due();
    doubts_schedule_ |= round.doubts_schedule;
    return round.pulled_any;
  }

  bool run_due_marts() {
    const std::vector<TableId> due = schedule_.due(GetCurrentTimestamp());
    for (const TableId mart : due) {
      for (const TableId source : schedule_.inputs_of(mart)) {
        if (shmem::clear_touched(MyDatabaseId, source)) schedule_.want_readers_of(source);
      }
      run_mart(mart);
    }
    return !due.empty();
  }

  void run_mart(TableId id) {
    bool is_busy = false;
    const std::string activity = fmt::format("reconcile mart \"{}\"", schedule_.name_of(id));
    const auto failure = pg::in_transaction(activity, [&] {
      is_busy = !catalog::locks::try_acquire(catalog::locks::Purpose::mart, id);
      if (is_busy || !schedule_.refresh(id, GetCurrentTimestamp())) return;
      const catalog::Mart mart = catalog::marts::require(id);
      std::optional<std::string> owner;
      if (OidIsValid(mart.table))
        owner = pg::call(GetUserNameFromId, pg::owner_of(mart.table), false);
      if (!run::reconcile(mart, {"background worker", owner}).id)
        catalog::consumers::clear_failures(id);
      schedule_.refresh(id, GetCurrentTimestamp());
      schedule_.done(id);
    });
    if (!failure && !is_busy) return;

    TimestampTz retry = GetCurrentTimestamp() + kRetryWhenBusy;
    if (failure && !failure->is_lock_conflict) {
      const auto unrecorded = pg::in_transaction("record a failure", [&] {
        if (catalog::locks::try_acquire(catalog::locks::Purpose::mart, id))
          retry = record_failure(id, failure->summary);
      });
      // DROP EXTENSION posts no news.
      doubts_schedule_ |= unrecorded && !unrecorded->is_lock_conflict;
    }
    schedule_.postpone(id, retry);
  }

  Schedule schedule_;
  FeedSchedule feeds_;
  bool doubts_schedule_ = true;
  TimestampTz next_sweep_ = DT_NOBEGIN;
};

// Gives false if a command wants the database clear.
bool take_slot(Oid database) {
  const shmem::LockedSlots slots;
  shmem::DatabaseSlot* slot = slots->find_or_add(database);
  if (slot == nullptr || slot->worker_pid != 0 || slot->kept_clear_until > GetCurrentTimestamp())
    return false;
  slot->worker_pid = MyProcPid;
  slot->worker_latch = MyLatch;
  return true;
}

void vacate_slot(int /*code*/, Datum database) {
  const shmem::LockedSlots slots;
  const auto slot = slots->databases.find(DatumGetObjectId(database));
  if (slot != slots->databases.end() && slot->second.worker_pid == MyProcPid) {
    slot->second.worker_pid = 0;
    slot->second.worker_latch = nullptr;
  }
  if (slots->launcher_latch != nullptr) SetLatch(slots->launcher_latch);
}

}  // namespace

extern "C" PGDLLEXPORT void late_arrival_worker_main(Datum database) {
  pg::handle_standard_signals();
  on_shmem_exit(vacate_slot, database);
  if (!take_slot(DatumGetObjectId(database))) return;
  pg::enter([&] {
    connect(DatumGetObjectId(database));
    Worker{}.run();
  });
}

extern "C" PGDLLEXPORT void late_arrival_tidy_main(Datum database) {
  pg::handle_standard_signals();
  pg::enter([&] {
    connect(DatumGetObjectId(database));
    tidy_database();
  });
}

}  // namespace late_arrival::worker
