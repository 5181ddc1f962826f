#include "mart/run.hpp"

#include <algorithm>

#include "capture/batch.hpp"
#include "mart/health.hpp"
#include "mart/merge.hpp"
#include "mart/pending.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "touched/tidy.hpp"

extern "C" {
#include "utils/syscache.h"
}

namespace late_arrival::mart {
namespace {

// A run that saw this many marks tidies its inputs, so that the next one has fewer to read.
constexpr std::size_t kMarksWorthTidying = 500;

// The rows of a statement under way are visible before their marks are written.
void require_no_open_write(const Plan& plan) {
  for (const Input& input : plan.inputs()) {
    if (!input.source || !capture::is_being_written(input.id)) continue;
    throw pg::Error{ERRCODE_OBJECT_IN_USE,
                    fmt(R"(cannot reconcile mart "{}" inside a statement that writes to "{}")",
                        plan.mart().name, pg::name_of(input.source->table).name)}
        .hint("Reconcile in a statement of its own, later in the same transaction.");
  }
}

// To a snapshot from before a TRUNCATE or a rewrite, the table looks empty.
void require_tables_as_old_as(const Plan& plan, const pg::HeldSnapshot& snapshot) {
  if (!IsolationUsesXactSnapshot()) return;
  std::vector<Oid> roots = tables_of(plan.leaves());
  roots.push_back(plan.mart().table);
  for (const Oid root : roots) {
    for (const Oid table : pg::with_descendants(root)) {
      const bool is_newer = pg::call([&] {
        HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
        const TransactionId writer = HeapTupleHeaderGetXmin(entry->t_data);
        ReleaseSysCache(entry);
        return !TransactionIdIsCurrentTransactionId(writer) &&
               XidInMVCCSnapshot(writer, snapshot.get());
      });
      if (!is_newer) continue;
      throw pg::Error{ERRCODE_T_R_SERIALIZATION_FAILURE,
                      fmt("could not serialize access due to concurrent DDL on \"{}\"",
                          pg::name_of(table).name)}
          .hint("Retry the transaction.");
    }
  }
}

// Dates that were marked one by one count even if they have no rows.
std::int32_t count_dates(const DateSet& pending, const Comparison& comparison) {
  DateSet dates;
  for (const DayRange range : pending.ranges()) {
    if (range.can_be_listed()) dates.add(range);
  }
  if (pending.has_undated() && pending.can_be_listed()) dates.add(std::nullopt);
  auto count = static_cast<std::int32_t>(dates.listed_dates().size());
  for (const auto& [date, rows] : comparison.rows_by_date()) count += dates.contains(date) ? 0 : 1;
  return count;
}

// Marts that read this one get the original marks' authors and times, on the dates that changed.
void pass_marks_on(const Mart& mart, const PendingWork& work, const DateSet& changed) {
  if (changed.empty() || marts::readers_of(mart.id).empty()) return;
  journal::Writer journal;
  for (const Cause& cause : work.causes) {
    journal::Mark mark = cause.mark;
    mark.source = mart.id;
    mark.consumer.reset();
    journal.append(mark, cause.dates.intersection(changed));
  }
}

}  // namespace

RunSummary reconcile(const Mart& mart, const RunRequest& request) {
  const pg::ScratchContext memory;
  const pg::ContextSwitch for_this_run = memory.fresh();
  RunSummary summary{
      {}, {mart.id, {}, request.run_by.value_or(pg::acting_role_name()), request.reason}};

  const Plan plan = mended_plan(mart);
  require_no_open_write(plan);
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const PendingWork work = pending_work(plan, snapshot);
  if (work.empty()) return summary;

  require_tables_as_old_as(plan, snapshot);
  audit::Run& run = summary.run;
  run.started_at = journal::acknowledge(mart.id, work.backlog, snapshot);
  run.method = "rebuild";
  run.is_first_fill = request.is_first_fill;

  const pg::ErrorContext context{fmt("reconciling mart \"{}\"", mart.name)};
  Progress progress{mart.id};
  Comparison comparison{plan, work.dates, snapshot, progress};
  run.dates = count_dates(work.dates, comparison);

  const Shape& shape = plan.shape();
  const Merge merge{plan};
  const audit::Restatements restatements;
  DateSet changed;
  comparison.for_each_change([&](const Change& change) {
    merge.add(change);
    changed.add(change.date);
    ++(change.published == nullptr ? run.inserted
       : change.actual == nullptr  ? run.deleted
                                   : run.updated);
    if (run.is_first_fill) return;
    restatements.add({change.date, change.verb(), shape.grain_of(change.either()),
                      shape.measures_of(change.published), shape.measures_of(change.actual),
                      shape.impact_of(change.published, change.actual)});
  });

  progress.begin(Progress::Phase::writing);
  merge.execute(run.started_at);
  summary.id = audit::append(run, restatements);
  pass_marks_on(mart, work, changed);

  if (work.backlog.seen.size() >= kMarksWorthTidying) {
    for (const Input& input : plan.inputs()) journal::tidy(input.id);
    journal::tidy(mart.id);
  }
  return summary;
}

std::vector<Mart> lock_runnable(const std::vector<TableId>& marts) {
  const auto is_runnable = [](const std::optional<Mart>& mart) {
    return mart && OidIsValid(mart->table) && pg::owns(GetUserId(), mart->table);
  };
  std::vector<TableId> order = with_upstream(marts);
  std::erase_if(order, [&](TableId id) { return !is_runnable(marts::find(id)); });
  lock_marts(order);

  // Whoever held a lock may have redefined or dropped the mart.
  std::vector<Mart> runnable;
  for (const TableId id : order) {
    if (std::optional<Mart> mart = marts::find(id); mart && is_runnable(mart)) {
      runnable.push_back(*std::move(mart));
    }
  }
  return runnable;
}

SQL_FUNCTION(reconcile) {
  pg::require_writable("late_arrival.reconcile()");
  const std::optional<Oid> table = call.optional<Oid>(0);
  const RunRequest request{call.optional<std::string>(1)};
  std::vector<TableId> wanted;
  if (table) {
    wanted = {marts::require(*table).id};
    pg::require_ownership(*table);
  } else {
    wanted = marts::all();
  }
  resume();

  const pg::RowWriter rows = call.rows();
  for (const Mart& mart : lock_runnable(wanted)) {
    // A mart that was not asked for by name must not hold up the others.
    if (const std::optional<std::string> problem = table ? std::nullopt : problem_of(mart)) {
      alert_if_broken(mart.id);
      pg::report(WARNING, fmt("skipping mart \"{}\"", mart.name), *problem);
      continue;
    }
    const auto [id, run, held] = reconcile(mart, request);
    rows.add(mart.table, id, run.method, run.dates, run.inserted, run.updated, run.deleted, held);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::mart
