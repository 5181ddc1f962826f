#include "worker/jobs.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/attempts.hpp"
#include "catalog/consumers.hpp"
#include "catalog/locks.hpp"
#include "catalog/schedule.hpp"
#include "catalog/tables.hpp"
#include "feed/pull.hpp"
#include "journal/tidy.hpp"
#include "mart/health.hpp"
#include "pg/background.hpp"
#include "pg/time_zone.hpp"
#include "run/run.hpp"
#include "shmem/worker_slots.hpp"

extern "C" {
#include "storage/lmgr.h"
}

namespace late_arrival::worker {
namespace {

using catalog::schedule::Item;
using JobResult = JobOutcome::Result;

// How long a mart is left alone after its owner has stopped its run.
constexpr Duration kPauseWhenStopped = kSecond;
// The least time between two polls of a source.
constexpr Duration kLeastPollInterval = kSecond;

// Whether a table that the job needs is locked.  This answers at once, where the run itself would
// wait for lock_timeout before it gave up.
bool has_locked_table(const Item& item, LOCKMODE on_own_table) {
  const auto is_locked = [](Oid table, LOCKMODE mode) {
    return OidIsValid(table) && !pg::call(ConditionalLockRelationOid, table, mode);
  };
  return is_locked(item.table, on_own_table) ||
         std::ranges::any_of(catalog::marts::inputs_of(item.job.table), [&](TableId input) {
           return is_locked(catalog::tables::oid_of(input), AccessShareLock);
         });
}

// The last time that jobs were ended through no fault of their own, by a clean shutdown or by a
// command on the database.  An unfinished attempt from before then does not count as a failure.
Moment last_orderly_stop() {
  const shmem::LockedSlots slots;
  const shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId);
  return std::max(slots->clean_start_at, slot != nullptr ? slot->cleared_at : kLongAgo);
}

bool was_stopped_by_owner() {
  const shmem::LockedSlots slots;
  return slots->seat_of(MyProcPid)->is_stopped;
}

// One try at a run or a pull.
class Attempt {
 public:
  explicit Attempt(const Job& job) : job_{job} {}

  JobOutcome make() {
    bool may_begin = false;
    const auto unprepared = pg::in_transaction("prepare a job", [&] { may_begin = prepare(); });
    if (unprepared) return after_trouble(*unprepared);
    if (!may_begin) return outcome_;

    const Moment began_at = GetCurrentTimestamp();
    std::optional<pg::Failure> failure;
    {
      const pg::TimeLimit limit{item_.timeout};
      failure = pg::in_transaction(activity(), [&] {
        if (lock_if_due()) work();
        catalog::attempts::end(job_);
      });
      if (failure && limit.has_passed()) failure = {false, timeout_message()};
    }
    if (!failure) return outcome_;

    pg::forget_cancellation();
    const auto unrecorded = pg::in_transaction("record a failure", [&] {
      catalog::attempts::end(job_);
      if (was_stopped_by_owner()) {
        outcome_ = {JobResult::put_off, GetCurrentTimestamp() + kPauseWhenStopped};
      } else if (failure->is_lock_conflict) {
        outcome_ = {JobResult::blocked};
      } else if (lock()) {
        count_failure(Mishap::error, failure->summary, GetCurrentTimestamp() - began_at);
      }
    });
    return unrecorded ? after_trouble(*unrecorded) : outcome_;
  }

 private:
  [[nodiscard]] bool is_pull() const { return job_.kind == Job::Kind::pull; }

  [[nodiscard]] std::string activity() const {
    return fmt::format("{} \"{}\"", is_pull() ? "pull feed" : "reconcile mart", item_.name);
  }

  [[nodiscard]] std::string timeout_message() const {
    return fmt::format(
        "the {} was cancelled at its time limit of {}: see {}late_arrival.run_timeout",
        is_pull() ? "pull" : "run", pg::in_words(item_.timeout),
        is_pull() ? "" : "the mart's \"timeout\" and ");
  }

  // For an error in our own bookkeeping.  DROP EXTENSION causes one without telling the scheduler,
  // so have the scheduler read the schedule again.
  static JobOutcome after_trouble(const pg::Failure& failure) {
    if (failure.is_lock_conflict) return {JobResult::blocked};
    return {JobResult::put_off, GetCurrentTimestamp() + kPauseWhenStopped, true};
  }

  // Gives false if the mart or feed is gone.
  bool read_item() {
    const std::optional<Item> item = catalog::schedule::find(job_);
    if (item) item_ = *item;
    outcome_ = {item ? JobResult::put_off : JobResult::done, item ? item->not_before : kNever};
    return item.has_value();
  }

  // The item is read under its lock, since a run by hand may just have changed it.
  bool lock() {
    if (is_pull() && !read_item()) return false;
    if (is_pull() ? catalog::feeds::try_lock(item_.name)
                  : catalog::locks::try_acquire(catalog::locks::Purpose::mart, job_.table))
      return read_item();
    outcome_ = {JobResult::blocked};
    return false;
  }

  bool lock_if_due() { return lock() && item_.not_before <= GetCurrentTimestamp(); }

  bool prepare() {
    if (!lock_if_due()) return false;
    const std::optional<pg::Instant> earlier = catalog::attempts::unfinished(job_);
    if (earlier > std::max(item_.last_run_at, std::optional{pg::Instant{last_orderly_stop()}})) {
      catalog::attempts::end(job_);
      count_failure(Mishap::death,
                    fmt::format("the {} did not finish: its process was terminated or killed, or "
                                "the server crashed",
                                is_pull() ? "pull" : "run"),
                    0);
      return false;
    }
    if (has_locked_table(item_, RowExclusiveLock)) {
      outcome_ = {JobResult::blocked};
      return false;
    }
    catalog::attempts::begin(job_);
    const shmem::LockedSlots slots;
    slots->seat_of(MyProcPid)->mart_table = is_pull() ? InvalidOid : item_.table;
    return true;
  }

  void work() {
    const std::string owner = catalog::tables::owner_name_of(job_.table);
    if (is_pull()) {
      feed::pull(catalog::feeds::find(item_.name).value(), owner);
    } else if (!run::reconcile(catalog::marts::require(job_.table), {"background worker", owner})
                    .id) {
      catalog::consumers::clear_failures(job_.table);
    }
    read_item();
    outcome_.result = JobResult::done;
    // A poll that finds nothing records no run, so the schedule does not say when the next one is
    // due.
    if (item_.polls && item_.every)
      outcome_.not_before = GetCurrentTimestamp() + std::max(*item_.every, kLeastPollInterval);
  }

  void count_failure(Mishap mishap, const std::string& error, Duration time_spent) {
    const Duration wait =
        std::max(item_.every.value_or(0), back_off(mishap, item_.failures, time_spent));
    outcome_ = {JobResult::put_off, GetCurrentTimestamp() + wait};
    if (is_pull()) {
      catalog::feeds::count_failure(item_.name, error, pg::Instant{outcome_.not_before});
    } else {
      catalog::consumers::count_failure(job_.table, error, pg::Instant{outcome_.not_before});
      if (const std::optional<std::string> problem = known_problem())
        return audit::raise_once({"broken", job_.table, *problem});
    }
    if (item_.failures > 0) return;
    audit::raise(
        {"failing", job_.table,
         fmt::format("{} \"{}\" is failing: its owner can read why in late_arrival.{}",
                     is_pull() ? "feed" : "mart", item_.name, is_pull() ? "watermarks" : "marts")});
  }

  // A locked table must not keep the failure from being recorded.
  [[nodiscard]] std::optional<std::string> known_problem() const {
    std::optional<std::string> problem;
    pg::unless_locked(0, [&] { problem = mart::problem_of(catalog::marts::require(job_.table)); });
    return problem;
  }

  Job job_;
  Item item_;
  JobOutcome outcome_;
};

JobOutcome check_mart(TableId id) {
  bool has_work = false;
  const auto failure = pg::in_transaction("check a mart", [&] {
    const std::optional<Item> item = catalog::schedule::find({Job::Kind::run, id});
    if (!item || has_locked_table(*item, AccessShareLock)) return;
    const pg::TimeLimit limit{item->timeout};
    // If the check fails, the mart is broken.  Ask for a run, which will record the failure.
    if (pg::attempt([&] { has_work = run::check(catalog::marts::require(id)); })) has_work = true;
  });
  pg::forget_cancellation();
  return {has_work && !failure ? JobResult::found_work : JobResult::done};
}

}  // namespace

JobOutcome perform(const Job& job) {
  if (job.kind == Job::Kind::check) return check_mart(job.table);
  if (job.kind != Job::Kind::tidy) return Attempt{job}.make();
  pg::in_transaction("tidy the journal", [&] { journal::tidy(job.table); });
  return {};
}

}  // namespace late_arrival::worker
