// A database's scheduler, which keeps the queue of jobs and hands them to workers.  It reads only
// the extension's own tables, so no lock on a user's table and no slow query can hold it up.  The
// exception is when no worker can be started, and it does a job itself ("stands in").
//
// It learns of work in two ways.  A commit posts news in shared memory.  And at each "sweep", every
// late_arrival.sweep_interval, it reads the journal, which has whatever the news may have missed.

#include <algorithm>

#include "audit/silence.hpp"
#include "catalog/installation.hpp"
#include "catalog/marts.hpp"
#include "catalog/settings.hpp"
#include "catalog/write_intervals.hpp"
#include "finality/stored_totals.hpp"
#include "journal/journal.hpp"
#include "mart/inputs.hpp"
#include "shmem/touched_set.hpp"
#include "worker/crew.hpp"
#include "worker/lookout.hpp"

extern "C" {
#include "commands/dbcommands.h"
#include "storage/ipc.h"
}

namespace late_arrival::worker {
namespace {

// How long a scheduler waits for more work before it exits.
constexpr Duration kLinger = 10 * kSecond;
// The least time between two schedulers of a paused database.  Commits there post news too, and
// must not start a process each.
constexpr Duration kRetryWhenPaused = kSecond / 2;
// While the touched set is full, every commit makes the scheduler read the schedule again.  So does
// every set-up call.  These pauses limit the reading to a fifth of its time.
constexpr Duration kLeastPauseBetweenReads = 50 * kMillisecond;
constexpr int kPausePerTimeRead = 4;
// Nobody tells us when a process slot becomes free.
constexpr Duration kRetryHiring = 50 * kMillisecond;
// When other databases are waiting for a process slot, the scheduler waits this long for a running
// job.  Then it exits, and the worker goes on alone.
constexpr Duration kLongJob = kSecond;

// Whether the database needs ALTER EXTENSION UPDATE.  Logs that once for each start of the server.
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

// For a database that is paused, or does not have the extension.
void stop_serving(bool is_installed) {
  shmem::clear_touched(MyDatabaseId);
  const shmem::LockedSlots slots;
  const auto slot = slots->databases.find(MyDatabaseId);
  if (slot == slots->databases.end()) return;
  slot->second.next_due = DT_NOEND;
  slot->second.not_before = is_installed ? GetCurrentTimestamp() + kRetryWhenPaused : DT_NOBEGIN;
  if (!is_installed && !slot->second.news.any()) slots->databases.erase(slot);
}

JobQueue::Terms terms_of(const catalog::schedule::Item& item) {
  JobQueue::Terms terms{item.owner, {item.job.table}, {}, item.not_before, item.polls};
  if (item.job.kind == Job::Kind::run) {
    terms.inputs = catalog::marts::inputs_of(item.job.table);
    terms.upstream = mart::with_upstream(catalog::marts::marts_read_by(item.job.table));
  }
  return terms;
}

class Scheduler {
 public:
  void run() {
    for (;;) {
      // Collect before taking the news.  A worker posts news of the marks that its run left before
      // it reports back, so in this order we never see a finished job without its news.
      const std::vector<shmem::Seat> seats = crew_.collect();
      take_news();
      follow(seats);
      if (GetCurrentTimestamp() >= next_read() && !read_schedule()) return;
      const Moment now = GetCurrentTimestamp();
      const bool lacks_worker = start_jobs();
      if (leave_if_done(lacks_worker)) return;
      pg::sleep_until(std::min({queue_.next_due(now), next_read(), leave_at(),
                                lacks_worker ? now + kRetryHiring : kNever}));
    }
  }

 private:
  void take_news() {
    shmem::News news;
    {
      const shmem::LockedSlots slots;
      shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId);
      if (slot == nullptr) return;
      news = std::exchange(slot->news, {});
      next_sweep_ = slot->next_sweep;
      // If we die from here on, the next scheduler starts soon and finds the work in the journal.
      slot->next_due = DT_NOBEGIN;
      if (slots->crowded && !closing_since_) closing_since_ = GetCurrentTimestamp();
      if (!slots->crowded) closing_since_.reset();
    }
    has_overflowed_ |= news.overflow;
    doubts_schedule_ |= news.schedule || news.overflow;
    if (news.dates) want_readers_of_touched();
  }

  void want_readers_of_touched() {
    const Moment now = GetCurrentTimestamp();
    for (const TableId source : shmem::touched_sources()) queue_.want_readers_of(source, now);
  }

  // Brings the queue into line with what the workers are doing.
  void follow(const std::vector<shmem::Seat>& seats) {
    const std::vector<Job> known = queue_.under_way();
    for (const Job& job : known) {
      // Its worker has died.  The next one to get the job will find its attempt unfinished.
      if (std::ranges::count(seats, job, &shmem::Seat::job) == 0)
        finish(job, {JobOutcome::Result::put_off, GetCurrentTimestamp() + kRetryHiring});
    }
    for (const shmem::Seat& seat : seats) {
      if (std::ranges::count(known, seat.job) == 0) queue_.start(seat.job, seat.started_at);
      if (seat.state == shmem::Seat::State::done) finish(seat.job, seat.outcome);
    }
  }

  void finish(const Job& job, const JobOutcome& outcome) {
    const Moment now = GetCurrentTimestamp();
    queue_.finish(job, outcome, now);
    doubts_schedule_ |= outcome.doubts_schedule;
    if (!job.is_chore()) idle_since_ = now;
  }

  [[nodiscard]] Moment next_read() const {
    return std::max(
        no_read_before_,
        doubts_schedule_ ? kLongAgo : std::min({next_sweep_, next_silence_, lookout_.next_look()}));
  }

  // Gives false if there is nothing here to serve.
  bool read_schedule() {
    const Moment began_at = GetCurrentTimestamp();
    const bool sweeps = began_at >= next_sweep_;
    if (std::exchange(has_overflowed_, false) || sweeps) shmem::clear_touched(MyDatabaseId);
    bool installed = false;
    bool in_use = false;
    const auto failure = pg::in_transaction("read the schedule", [&] {
      installed = catalog::installation::is_installed();
      in_use = installed && catalog::installation::is_active() && !waits_for_update();
      if (in_use) load(sweeps);
    });
    if (!failure && !in_use) stop_serving(installed);
    if (failure ? !failure->is_lock_conflict : !in_use) return false;

    const Moment now = GetCurrentTimestamp();
    no_read_before_ = now + std::max(kLeastPauseBetweenReads, kPausePerTimeRead * (now - began_at));
    doubts_schedule_ = failure.has_value();
    if (sweeps && !failure) {
      next_sweep_ = now + catalog::settings::sweep_interval_seconds * kSecond;
      const shmem::LockedSlots slots;
      if (shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId))
        slot->next_sweep = next_sweep_;
    }
    // A wait for a lock may have reset the latch, and so lost a wake-up.
    SetLatch(MyLatch);
    return true;
  }

  void load(bool sweeps) {
    const Moment now = GetCurrentTimestamp();
    const std::vector<catalog::schedule::Item> items = catalog::schedule::all();
    const std::map<TableId, pg::Instant> oldest_pending = journal::oldest_pending();
    std::map<Job, JobQueue::Terms> jobs;
    for (const catalog::schedule::Item& item : items) {
      if (item.every) jobs.emplace(item.job, terms_of(item));
    }
    queue_.define(jobs, now);
    want_readers_of_touched();

    if (sweeps) {
      for (const TableId table : journal::untidy_sources())
        queue_.want({Job::Kind::tidy, table}, now);
    }
    for (const catalog::schedule::Item& item : items) {
      const TableId mart = item.job.table;
      if (item.job.kind != Job::Kind::run) continue;
      if (oldest_pending.contains(mart) || item.failures > 0) queue_.want(item.job, now);
      const bool will_run = queue_.behind_since(item.job).has_value();
      if (sweeps &&
          ((item.every && !will_run) || !finality::mismatched_dates(mart, kOpenEnd).empty()))
        queue_.want({Job::Kind::check, mart}, now);
    }

    lookout_.look(items, oldest_pending);
    next_silence_ = kNever;
    for (const TableId source : catalog::write_intervals::sources())
      next_silence_ = std::min(next_silence_, audit::alert_if_silent(source));
  }

  // While other databases are waiting for our process slot, each job may start only once more.
  [[nodiscard]] std::optional<Job> next_job(bool runs_only = false) const {
    return queue_.next(GetCurrentTimestamp(), catalog::settings::max_runs,
                       [&](const Job& job, Moment last_started) {
                         return last_started < closing_since_.value_or(kNever) &&
                                (!runs_only || job.kind == Job::Kind::run);
                       });
  }

  // Starts the jobs that are due.  Returns whether one is still waiting for a worker.
  bool start_jobs() {
    while (std::optional<Job> job = next_job()) {
      if (Crew::has_idle_worker()) {
        begin(*job);
        if (!Crew::hand_over(*job)) finish(*job, {JobOutcome::Result::put_off});
        continue;
      }
      if (crew_.hire()) return true;

      // No worker can be started.  While we do a job ourselves we cannot serve the workers, so do
      // it only if none will be free for it soon: there are no workers at all, or the job is a run
      // and all of them are busy with other kinds of job.
      const auto is_run = [](const Job& other) { return other.kind == Job::Kind::run; };
      if (std::ranges::any_of(queue_.under_way(), is_run)) return true;
      if (Crew::exists()) job = next_job(true);
      if (!job) return true;
      begin(*job);
      const JobOutcome outcome = Crew::stand_in(*job);
      take_news();
      finish(*job, outcome);
      SetLatch(MyLatch);
      return next_job().has_value();
    }
    return false;
  }

  // Clears the touched set's entries for the run's tables, after queueing all their readers.  No
  // change is lost: the run takes its snapshot later, so it sees every commit that made an entry.
  void begin(const Job& job) {
    const Moment now = GetCurrentTimestamp();
    if (job.kind == Job::Kind::run) {
      std::vector<TableId> tables = queue_.inputs_of(job);
      tables.push_back(job.table);
      for (const TableId table : tables) {
        if (shmem::clear_touched(MyDatabaseId, table)) queue_.want_readers_of(table, now);
      }
    }
    queue_.start(job, now);
    last_start_ = now;
  }

  [[nodiscard]] Moment leave_at() const {
    if (queue_.under_way().empty()) return closing_since_ ? kLongAgo : idle_since_ + kLinger;
    return closing_since_ ? last_start_ + kLongJob : kNever;
  }

  // Returns whether this scheduler should exit.  If so, it tells the launcher when to start the
  // next.
  bool leave_if_done(bool lacks_worker) {
    const Moment now = GetCurrentTimestamp();
    if (now < leave_at() || (lacks_worker && queue_.under_way().empty())) return false;
    const Moment next_due =
        doubts_schedule_ ? now : std::min({queue_.next_due(), next_sweep_, next_silence_});

    const shmem::LockedSlots slots;
    shmem::DatabaseSlot* slot = slots->find_or_add(MyDatabaseId);
    if (slot == nullptr) return true;
    if (!closing_since_ && (slot->news.any() || doubts_schedule_)) {
      idle_since_ = now;
      return false;
    }
    // next_due is never in the past, so that a database which always has work queues behind those
    // that are waiting.  If a job goes on without us, come back soon, since it may need a "stale"
    // alert.
    const bool has_workers = std::ranges::any_of(slots->seats, [](const shmem::Seat& seat) {
      return seat.database == MyDatabaseId && seat.has_job();
    });
    slot->next_due = std::clamp(next_due, now, has_workers ? now + kLinger : kNever);
    slot->not_before = DT_NOBEGIN;
    return true;
  }

  JobQueue queue_;
  Crew crew_;
  Lookout lookout_{queue_};

  bool doubts_schedule_ = true;
  bool has_overflowed_ = false;
  Moment no_read_before_ = kLongAgo;
  Moment next_sweep_ = kLongAgo;
  Moment next_silence_ = kNever;

  Moment idle_since_ = GetCurrentTimestamp();
  Moment last_start_ = idle_since_;
  // Set while another database is waiting for our process slot.
  std::optional<Moment> closing_since_;
};

// Returns false if the database has a scheduler already, or if a command such as DROP DATABASE
// needs it to have no connections.
bool take_slot(Oid database) {
  const shmem::LockedSlots slots;
  shmem::DatabaseSlot* slot = slots->find_or_add(database);
  if (slot == nullptr || slot->scheduler_pid != 0 || slot->kept_clear_until > GetCurrentTimestamp())
    return false;
  slot->scheduler_pid = MyProcPid;
  slot->scheduler_latch = MyLatch;
  return true;
}

// Workers that have no job exit when they see that we have gone.
void vacate_slot(int /*code*/, Datum database) {
  const shmem::LockedSlots slots;
  const auto slot = slots->databases.find(DatumGetObjectId(database));
  if (slot != slots->databases.end() && slot->second.scheduler_pid == MyProcPid) {
    slot->second.scheduler_pid = 0;
    slot->second.scheduler_latch = nullptr;
  }
  for (shmem::Seat& seat : slots->seats) {
    if (seat.pid == MyProcPid) seat = {};
    if (seat.database == DatumGetObjectId(database)) SetLatch(seat.latch);
  }
  if (slots->launcher_latch != nullptr) SetLatch(slots->launcher_latch);
}

}  // namespace

extern "C" PGDLLEXPORT void late_arrival_scheduler_main(Datum database) {
  pg::handle_standard_signals();
  on_shmem_exit(vacate_slot, database);
  if (!take_slot(DatumGetObjectId(database))) return;
  pg::enter([&] {
    pg::connect_background(DatumGetObjectId(database));
    Scheduler{}.run();
  });
}

}  // namespace late_arrival::worker
