#include "run/publish.hpp"

#include <algorithm>

#include "run/holds.hpp"
#include "run/merge.hpp"
#include "run/passing_on.hpp"

namespace late_arrival::run {
namespace {

// Dates that were marked one by one count even if they have no rows.
std::int32_t count_dates(const DateSet& pending, const mart::Comparison& comparison) {
  DateSet dates;
  for (const DayRange range : pending.ranges()) {
    if (range.can_be_listed()) dates.add(range);
  }
  if (pending.has_undated() && pending.can_be_listed()) dates.add(std::nullopt);
  auto count = static_cast<std::int32_t>(dates.listed_dates().size());
  for (const auto& [date, rows] : comparison.rows_by_date()) count += dates.contains(date) ? 0 : 1;
  return count;
}

std::int64_t& count_of(const mart::Change& change, audit::Run& run) {
  if (change.published == nullptr) return run.inserted;
  return change.actual == nullptr ? run.deleted : run.updated;
}

}  // namespace

void publish(const mart::MartPlan& plan, const finality::Rules& rules,
             const mart::PendingWork& work, const finality::Overrides& overrides,
             delta::Recomputation& recomputation, const pg::HeldSnapshot& snapshot,
             mart::Progress& progress, RunSummary& summary) {
  const mart::RowChanges& changes = recomputation.changes();
  DateSet dates = changes.dates();
  dates.add(recomputation.whole_dates());
  finality::PublishDecision decision{plan, rules, work, overrides, dates, snapshot};
  const DateSet& by_group =
      decision.take_by_group(changes, dates.without(recomputation.whole_dates()), snapshot);

  const DateSet whole = dates.without(by_group);
  mart::Comparison comparison{plan, whole, snapshot, progress};
  changes.for_each_on(changes.published(), by_group,
                      [&](TupleTableSlot& row) { comparison.add_published(row); });
  changes.for_each_on(changes.after(), by_group,
                      [&](TupleTableSlot& row) { comparison.add_actual(row); });
  recomputation.rows_on(whole, [&](TupleTableSlot& row) {
    comparison.add_actual(row);
    decision.observe(row);
  });
  decision.decide(comparison.rows_by_date());
  audit::Run& run = summary.run;
  run.method = recomputation.method();
  run.dates = count_dates(recomputation.dates(), comparison);

  Merge merge{plan};
  PassingOn passing_on{plan};
  const audit::Restatements restatements;
  comparison.for_each_change([&](const mart::Change& difference) {
    const std::optional<mart::Change> change = decision.admit(difference);
    if (!change) return;
    merge.add(*change);
    passing_on.add(*change);
    ++count_of(*change, run);
    if (!decision.is_audited(change->date)) return;
    const audit::Restatement restatement = finality::restatement_of(plan.shape(), *change);
    restatements.add(restatement);
    if (!overrides.released.empty()) summary.released.add(restatement.impact);
  });

  progress.begin(mart::Progress::Phase::writing);
  merge.execute(run.started_at);
  const Holds holds{plan, overrides, recomputation.dates(), snapshot};
  const audit::Adjustments adjustments;
  summary.released.add(holds.reverse_decisions(decision, rules, adjustments), -1);

  const std::vector<audit::ChangedDate> changed = decision.changed_dates();
  audit::Records records{&restatements, changed, &adjustments};
  std::erase_if(records.dates, [&](const auto& it) { return !decision.is_audited(it.date); });
  if (const std::vector<Day> aged_out = decision.aged_out_dates(); !aged_out.empty())
    run.details = pg::with_member(run.details, "aged_out", pg::to_value(aged_out));
  summary.id = audit::append(plan.mart(), run, records);

  const DateSet undecided = holds.conclude(decision.conclude(), *summary.id);
  summary.held = static_cast<std::int32_t>(undecided.listed_dates().size());
  passing_on.write(work, changed);
}

}  // namespace late_arrival::run
