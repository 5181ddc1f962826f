// The launcher: the one permanent process.  It starts a scheduler for each database that has work.

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <map>

#include "catalog/settings.hpp"
#include "pg/background.hpp"
#include "pg/nodes.hpp"
#include "shmem/touched_set.hpp"
#include "shmem/worker_slots.hpp"
#include "worker/worker.hpp"

extern "C" {
#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_database.h"
#include "storage/ipc.h"
}

namespace late_arrival::worker {
namespace {

using Databases = boost::container::flat_set<Oid>;

// A scheduler that dies before it can report back is not started again at once.
constexpr TimestampTz kRetryAfter = 5 * USECS_PER_SEC;
constexpr TimestampTz kRetryWhenCrowded = USECS_PER_SEC / 10;

// Templates are left alone: a connection would make CREATE DATABASE fail.
List* connectable_databases() {
  List* databases = NIL;
  Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
  TableScanDesc scan = table_beginscan_catalog(catalog, 0, nullptr);
  while (HeapTuple tuple = heap_getnext(scan, ForwardScanDirection)) {
    auto* database = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple));
    if (database->datallowconn && !database->datistemplate && !database_is_invalid_form(database)) {
      databases = lappend_oid(databases, database->oid);
    }
  }
  table_endscan(scan);
  table_close(catalog, AccessShareLock);
  return databases;
}

bool give_slot(Oid database) {
  const shmem::LockedSlots slots;
  return slots->find_or_add(database) != nullptr;
}

void announce_launcher(Latch* latch) {
  const shmem::LockedSlots slots;
  slots->launcher_latch = latch;
}

class Launcher {
 public:
  [[noreturn]] void run() {
    for (;;) {
      if (GetCurrentTimestamp() >= next_survey_ || has_unsurveyed_news()) survey_databases();
      // This must follow the survey.  A wait in the survey may reset the latch that a scheduler set
      // when it exited, and we would otherwise sleep without noticing the exit.
      forget_stopped_schedulers();
      pg::sleep_until(std::min(start_due_schedulers(), next_survey_));
    }
  }

 private:
  void forget_stopped_schedulers() {
    std::erase_if(schedulers_, [](const auto& scheduler) {
      pid_t pid = 0;
      if (GetBackgroundWorkerPid(scheduler.second, &pid) != BGWH_STOPPED) return false;
      pfree(scheduler.second);
      return true;
    });
  }

  bool has_unsurveyed_news() {
    const shmem::LockedSlots slots;
    return std::exchange(slots->databases_changed, false) ||
           std::ranges::any_of(slots->databases, [&](const auto& entry) {
             return entry.second.news.any() && !known_.contains(entry.first);
           });
  }

  // Lists the databases, and gives each new one a slot, so that a scheduler visits it once.  If the
  // extension is not installed there, that scheduler gives the slot up.  The database then has none
  // until a commit in it posts news.
  void survey_databases() {
    next_survey_ =
        GetCurrentTimestamp() + catalog::settings::sweep_interval_seconds * USECS_PER_SEC;
    std::vector<Oid> listed_before;
    {
      const shmem::LockedSlots slots;
      for (const auto& [database, slot] : slots->databases) listed_before.push_back(database);
    }
    Databases existing;
    if (pg::in_transaction("list databases", [&] {
          for (const Oid database : pg::oids_of(pg::call(connectable_databases)))
            existing.insert(database);
        })) {
      return;
    }

    for (const Oid database : listed_before) {
      if (existing.contains(database)) continue;
      shmem::clear_touched(database);
      const shmem::LockedSlots slots;
      slots->databases.erase(database);
    }
    Databases visited;
    for (const Oid database : existing) {
      if (known_.contains(database) || give_slot(database)) visited.insert(database);
    }
    if (visited.size() < existing.size()) {
      pg::report(WARNING, fmt::format("late_arrival cannot serve more than {} databases at once",
                                      shmem::WorkerSlots::kMaxDatabases));
    }
    known_ = std::move(visited);
  }

  // Gives the time when the next database is due.
  TimestampTz start_due_schedulers() {
    const TimestampTz now = GetCurrentTimestamp();
    std::vector<std::pair<TimestampTz, Oid>> waiting;
    {
      const shmem::LockedSlots slots;
      for (const auto& [database, slot] : slots->databases) {
        if (schedulers_.contains(database) || slot.scheduler_pid != 0) continue;
        const TimestampTz due = slot.news.any() ? std::min(now, slot.next_due) : slot.next_due;
        waiting.emplace_back(std::max(due, slot.not_before), database);
      }
    }
    std::ranges::sort(waiting);
    auto next = waiting.begin();
    for (; next != waiting.end() && next->first <= now; ++next) {
      if (!start_scheduler(next->second, now)) return now + kRetryWhenCrowded;
    }
    const shmem::LockedSlots slots;
    slots->crowded = false;
    return next != waiting.end() ? next->first : DT_NOEND;
  }

  bool start_scheduler(Oid database, TimestampTz now) {
    BackgroundWorkerHandle* handle = nullptr;
    const bool started = pg::call(pg::start_background, "late_arrival scheduler",
                                  "late_arrival_scheduler_main", database, &handle);
    if (started) schedulers_.emplace(database, handle);

    const shmem::LockedSlots slots;
    // No process slot was free.  Ask idle workers to exit, and schedulers only if no worker is
    // idle.
    if (!started && !slots->dismiss_idle_workers()) slots->crowded = true;
    for (auto& [listed, slot] : slots->databases) {
      if (started && listed == database && slot.scheduler_pid == 0)
        slot.not_before = now + kRetryAfter;
      if (!started && slot.scheduler_latch != nullptr) SetLatch(slot.scheduler_latch);
    }
    return started;
  }

  std::map<Oid, BackgroundWorkerHandle*> schedulers_;
  Databases known_;
  TimestampTz next_survey_ = DT_NOBEGIN;
};

void withdraw_latch(int /*code*/, Datum /*argument*/) { announce_launcher(nullptr); }

}  // namespace

void register_launcher() {
  BackgroundWorker launcher =
      pg::describe_background("late_arrival launcher", "late_arrival_launcher_main");
  launcher.bgw_restart_time = 1;
  RegisterBackgroundWorker(&launcher);
}

extern "C" PGDLLEXPORT void late_arrival_launcher_main(Datum /*argument*/) {
  pg::handle_standard_signals();
  on_shmem_exit(withdraw_latch, 0);
  pg::enter([] {
    pg::connect_background(InvalidOid);
    announce_launcher(MyLatch);
    Launcher{}.run();
  });
}

}  // namespace late_arrival::worker
