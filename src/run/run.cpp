#include "run/run.hpp"

#include <algorithm>
#include <set>

#include "audit/silence.hpp"
#include "capture/batch.hpp"
#include "capture/poll.hpp"
#include "capture/remote.hpp"
#include "catalog/consumers.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/mart_days.hpp"
#include "catalog/tables.hpp"
#include "catalog/write_intervals.hpp"
#include "core/scoped_value.hpp"
#include "delta/recompute.hpp"
#include "finality/alerts.hpp"
#include "finality/evidence.hpp"
#include "finality/publish_decision.hpp"
#include "finality/stored_totals.hpp"
#include "journal/tidy.hpp"
#include "mart/health.hpp"
#include "mart/pending.hpp"
#include "mart/repair.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "run/publish.hpp"
#include "run/table_ages.hpp"
#include "update/resume.hpp"

extern "C" {
#include "utils/inval.h"
}

namespace late_arrival::run {
namespace {

// A run tidies its inputs each time that the marks it has seen pass a multiple of this number, so
// that the next run has fewer to read.
constexpr std::size_t kMarksWorthTidying = 500;
// Tidying marks of many different dates updates a row of the statistics for each, which takes
// longer than the run itself.  So it is left to a background process, unless this many acknowledged
// marks show that none is doing it.
constexpr std::size_t kMaxSettledMarks = 5000;
// A run that used this many bytes of copies has them deleted in the background.
constexpr std::size_t kBytesWorthTidying = std::size_t{4} * 1024 * 1024;

// A run started from inside a writing statement, as by a trigger, would see rows whose marks are
// not written yet, and would later apply them a second time.
void require_no_open_write(const mart::MartPlan& plan) {
  for (const mart::Input& input : plan.inputs()) {
    if (!input.source || !capture::is_being_written(input.id)) continue;
    throw pg::Error{
        ERRCODE_OBJECT_IN_USE,
        fmt::format(R"(cannot reconcile mart "{}" inside a statement that writes to "{}")",
                    plan.mart().name, pg::name_of(input.source->table).name)}
        .hint("Reconcile in a statement of its own, later in the same transaction.");
  }
}

// The marks of an ATTACH become visible a moment before the server invalidates our cached list of
// partitions.  The command holds the partition's lock until after that, so we wait for the lock.
void wait_for_attached_partitions(const mart::MartPlan& plan, const mart::PendingWork& work) {
  for (const mart::Input& input : plan.inputs()) {
    DateSet touched;
    for (const journal::Mark& mark : work.backlog.pending) {
      if (mark.source == input.id && mark.kind == ChangeKind::touch) touched.add(mark.dates());
    }
    if (touched.empty()) continue;
    for (const capture::StoredPartition& partition : capture::stored_partitions(input.id)) {
      if (OidIsValid(partition.table) && !partition.dates.intersection(touched).empty())
        pg::lock_table(partition.table, AccessShareLock);
    }
  }
}

audit::Run describe(const catalog::Mart& mart, const RunRequest& request) {
  audit::Run run{mart.id, {}, request.run_by.value_or(pg::acting_role_name()), request.reason};
  run.action = request.action;
  run.days = request.days;
  run.details = request.details;
  // The background worker has not logged in.
  if (!request.run_by) run.session_by = pg::session_role_name();
  return run;
}

// Version 0.1.0 indexed only some grains.  The mart is right without the index, so it is no error
// if its owner cannot create one.
void try_to_index(const mart::MartPlan& plan) {
  pg::attempt([&] {
    const pg::AsRole role{pg::owner_of(plan.mart().table)};
    mart::index_table(plan.mart());
  });
}

// Set during a run on a shared snapshot, which must not tidy.  Tidying would condense marks that
// the snapshot sees together with later ones.  The next run on that snapshot would see the
// condensed mark, since this transaction wrote it, and apply changes that the snapshot does not
// show.
bool shares_snapshot = false;

void tidy_after(const mart::MartPlan& plan, const journal::Backlog& backlog) {
  if (backlog.copied_bytes >= kBytesWorthTidying) journal::request_tidying();
  if (backlog.seen.size() / kMarksWorthTidying <= backlog.settled / kMarksWorthTidying) return;
  if (shares_snapshot ||
      (backlog.pending.size() >= kMarksWorthTidying && backlog.settled < kMaxSettledMarks))
    return journal::request_tidying();
  for (const mart::Input& input : plan.inputs()) journal::tidy(input.id);
  journal::tidy(plan.mart().id);
}

RunSummary apply_work(mart::PendingWork work, const mart::MartPlan& plan, const RunRequest& request,
                      const TableAges& ages, const pg::HeldSnapshot& snapshot) {
  const catalog::Mart& mart = plan.mart();
  RunSummary summary{{}, describe(mart, request)};
  const finality::Overrides& overrides = request.overrides;
  const bool has_dates = !work.dates.empty() || !overrides.released.empty();
  // Changed rows that affect no mart date must still be applied to the stored groups.  A row that
  // arrives later may be joined to those groups.
  const bool has_rows = std::ranges::any_of(work.backlog.pending, [](const journal::Mark& mark) {
    return !mark.copied_columns || !mark.copies.empty();
  });
  const bool is_due = has_dates || has_rows || delta::is_unprepared(mart.id, snapshot);
  if (work.empty() && !is_due) return summary;

  wait_for_attached_partitions(plan, work);
  ages.require_as_old_as(snapshot);
  capture::keep_doubtful_work(mart.id, plan.polled_sources(), work.dates, work.backlog, snapshot);
  summary.run.started_at = catalog::consumers::acknowledge(mart.id, work.backlog.seen, snapshot);
  if (const std::optional<Day> today = plan.today()) catalog::mart_days::save(mart.id, *today);
  if (!is_due) return summary;
  const pg::ErrorContext context{fmt::format("reconciling mart \"{}\"", mart.name)};
  mart::Progress progress{mart.id};

  const finality::Rules rules{plan};
  const DateSet all = DateSet::everything();
  delta::Recomputation recomputation{
      plan,
      work,
      {overrides.is_first_fill ? all : rules.unretired(all), overrides.released, true},
      snapshot};
  if (has_dates) publish(plan, rules, work, overrides, recomputation, snapshot, progress, summary);
  recomputation.store();
  if (recomputation.starts_afresh()) try_to_index(plan);
  if (rules.policy().finality.applies()) finality::request_evidence(plan, true);
  ages.require_as_old_as(snapshot);
  tidy_after(plan, work.backlog);
  return summary;
}

// CREATE OR REPLACE FUNCTION and similar commands do not wait for a run.  So the snapshot may see
// the mark of such a command although the plan was made before it.  Our system caches may be stale
// too, since a commit is visible a moment before its invalidations are sent.  In that case we empty
// the caches and plan again, which costs little beside the rebuild that follows.
RunSummary apply_pending_work(const mart::MartPlan& plan, const RunRequest& request,
                              const TableAges& ages, const pg::HeldSnapshot& snapshot) {
  mart::PendingWork work = mart::pending_work(plan, snapshot);
  if (!work.backlog.was_redefined_elsewhere)
    return apply_work(std::move(work), plan, request, ages, snapshot);
  pg::call(InvalidateSystemCaches);
  const mart::MartPlan current{plan.mart()};
  return apply_work(mart::pending_work(current, snapshot), current, request, ages, snapshot);
}

// Runs in a subtransaction.  If a partition was truncated or dropped after the snapshot, it rolls
// back and returns nothing.
std::optional<RunSummary> apply_unless_overtaken(const mart::MartPlan& plan,
                                                 const RunRequest& request, const TableAges& ages) {
  std::optional<RunSummary> summary;
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  bool was_overtaken = false;
  const std::optional<pg::Error> error = pg::in_subtransaction([&] {
    summary = apply_pending_work(plan, request, ages, snapshot);
    was_overtaken = ages.newer_than(snapshot).has_value();
    if (was_overtaken)
      throw pg::Error{ERRCODE_T_R_SERIALIZATION_FAILURE, "a partition has changed"};
  });
  if (was_overtaken) return std::nullopt;
  if (error) throw pg::Error{error->data()};
  return summary;
}

RunSummary catch_up_with_marks(const mart::MartPlan& plan, const RunRequest& request) {
  const TableAges ages{plan};
  if (ages.has_partitions() && !IsolationUsesXactSnapshot()) {
    if (std::optional<RunSummary> summary = apply_unless_overtaken(plan, request, ages))
      return *std::move(summary);
    ages.lock_partitions();
  }
  return apply_pending_work(plan, request, ages, pg::HeldSnapshot::of_transaction());
}

// All that a run does before it takes its snapshot.
mart::MartPlan prepare(const catalog::Mart& mart) {
  mart::MartPlan plan{mart};
  if (mart::repair_subscriptions(plan)) plan = mart::MartPlan{mart};
  mart::repair_triggers(plan);
  require_no_open_write(plan);
  for (const catalog::Source& source : plan.polled_sources()) capture::poll(source, mart.id);
  // Version 0.1.0 left it to the plan which of two rows that tie was chosen.
  if (plan.breaks_ties() && delta::is_unprepared(mart.id, pg::HeldSnapshot::latest()))
    journal::touch_mart(mart.id, ChangeKind::recheck);
  return plan;
}

RunSummary run_once(const catalog::Mart& mart, const std::function<mart::MartPlan()>& make_plan,
                    const std::function<RunSummary(const mart::MartPlan&)>& apply) {
  const pg::ScratchContext memory;
  const pg::ContextSwitch for_this_run = memory.fresh();
  const pg::Instant began_at = pg::clock_now();
  catalog::locks::acquire(catalog::locks::Purpose::run, mart.id);
  const mart::MartPlan plan = make_plan();
  RunSummary summary = apply(plan);
  finality::alert_final_mismatches(plan, began_at);
  catalog::locks::release(catalog::locks::Purpose::run, mart.id);
  return summary;
}

// With every partition locked, none can be emptied or dropped under a later run.
pg::HeldSnapshot snapshot_for(const std::vector<catalog::Mart>& marts) {
  const pg::ScratchContext memory;
  for (const catalog::Mart& mart : marts) {
    const pg::ContextSwitch for_this_mart = memory.fresh();
    TableAges{prepare(mart)}.lock_partitions();
  }
  return pg::HeldSnapshot::of_transaction();
}

}  // namespace

RunSummary reconcile(const catalog::Mart& mart, const RunRequest& request) {
  return run_once(
      mart, [&] { return prepare(mart); },
      [&](const mart::MartPlan& plan) { return catch_up_with_marks(plan, request); });
}

SharedSnapshot::SharedSnapshot(std::vector<catalog::Mart> marts)
    : marts_{std::move(marts)}, snapshot_{snapshot_for(marts_)} {}

void SharedSnapshot::catch_up(std::string_view function) const {
  for (const catalog::Mart& mart : marts_) reconcile(mart, {fmt::format("before {}", function)});
}

RunSummary SharedSnapshot::reconcile(const catalog::Mart& mart, const RunRequest& request) const {
  const ScopedValue shared{shares_snapshot, true};
  const auto apply = [&](const mart::MartPlan& plan) {
    RunSummary summary;
    plan.errors().guard([&] {
      summary = apply_pending_work(plan, request, TableAges{plan}, snapshot_.with_own_writes());
    });
    return summary;
  };
  return run_once(
      mart, [&] { return mart::MartPlan{mart}; }, apply);
}

bool check(const catalog::Mart& mart) {
  const mart::MartPlan plan{mart};
  mart::require_watched(plan);
  const bool has_mismatches = !finality::mismatched_dates(mart.id, kOpenEnd).empty();
  const bool is_locked =
      has_mismatches && catalog::locks::try_acquire(catalog::locks::Purpose::mart, mart.id);
  const auto snapshot = pg::HeldSnapshot::latest();
  const mart::PendingWork work = mart::pending_work(plan, snapshot);
  if (is_locked) finality::alert_final_mismatches(plan, pg::clock_now(), work.dates);
  return !work.empty() || mart::has_drifted(plan) || delta::is_unprepared(mart.id, snapshot);
}

void add_summary(const pg::RowWriter& rows, const catalog::Mart& mart, const RunSummary& summary) {
  const audit::Run& run = summary.run;
  rows.add(mart.table, summary.id, run.method, run.dates, run.inserted, run.updated, run.deleted,
           summary.held);
}

std::vector<catalog::Mart> lock_runnable(const std::vector<TableId>& marts,
                                         std::vector<Oid> owners) {
  owners.push_back(GetUserId());
  const auto is_runnable = [&](const std::optional<catalog::Mart>& mart) {
    return mart && OidIsValid(mart->table) &&
           std::ranges::any_of(owners, [&](Oid role) { return pg::owns(role, mart->table); });
  };
  std::vector<TableId> order = mart::with_upstream(marts);
  std::erase_if(order, [&](TableId id) { return !is_runnable(catalog::marts::find(id)); });
  mart::lock_marts(order);

  // Whoever held a lock may have redefined or dropped the mart.
  std::vector<catalog::Mart> runnable;
  for (const TableId id : order) {
    if (std::optional<catalog::Mart> mart = catalog::marts::find(id); mart && is_runnable(mart)) {
      runnable.push_back(*std::move(mart));
    }
  }
  return runnable;
}

SQL_FUNCTION(reconcile) {
  catalog::installation::require_ready("late_arrival.reconcile()");
  const std::optional<Oid> table = call.optional<Oid>(0);
  const RunRequest request{call.optional<std::string>(1)};
  std::vector<TableId> wanted;
  if (table) {
    wanted = {catalog::marts::require(*table).id};
    pg::require_ownership(*table);
  } else {
    wanted = catalog::marts::all();
  }
  update::resume();

  const pg::RowWriter rows = call.rows();
  std::set<TableId> inputs;
  for (const catalog::Mart& mart : lock_runnable(wanted)) {
    // When all marts are reconciled, a broken one is skipped, so that it does not stop the others.
    if (const std::optional<std::string> problem = table ? std::nullopt : mart::problem_of(mart)) {
      mart::alert_if_broken(mart.id);
      pg::report(WARNING, fmt::format("skipping mart \"{}\"", mart.name), *problem);
      continue;
    }
    add_summary(rows, mart, reconcile(mart, request));
    std::ranges::copy(catalog::marts::inputs_of(mart.id), std::inserter(inputs, inputs.end()));
  }
  // Check for silent sources too.  Without the background worker, nothing else would.
  for (const TableId source : catalog::write_intervals::sources()) {
    if (inputs.contains(source) || (!table && catalog::tables::is_own(source)))
      audit::alert_if_silent(source);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::run
