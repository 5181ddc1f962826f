#include "run/publish.hpp"

#include <algorithm>

#include "finality/alerts.hpp"
#include "finality/gathering.hpp"
#include "finality/settlements.hpp"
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

// Settled rows go back to being ordinary ones wherever the run publishes the query's figures.
DateSet dates_to_reverse(const finality::PublishDecision& decision, const DateSet& settled,
                         const finality::Overrides& overrides) {
  return overrides.released.empty() ? decision.unprotected(settled) : overrides.released;
}

// Moves the evidence along with the holds: see finality/evidence.hpp.
void follow_with_evidence(const mart::MartPlan& plan, const finality::Outcome& outcome,
                          const finality::Overrides& overrides, const DateSet& settled,
                          const DateSet& undecided, RunId run, const pg::HeldSnapshot& snapshot) {
  DateSet were_held = finality::held_among(outcome.before);
  were_held.add(settled);
  DateSet applied = overrides.released;
  DateSet restated;
  for (const auto& [date, verdict] : outcome.verdicts) {
    if (verdict.applied == verdict.filled) continue;
    applied.add(date);
    if (verdict.protection || verdict.restates_final || were_held.contains(date))
      restated.add(date);
  }
  const DateSet ended = were_held.intersection(outcome.dates).without(undecided);
  const DateSet kept = finality::partly_decided_dates(plan.mart().id, ended.without(restated));
  applied.add(kept);
  restated.add(kept);
  DateSet wanted = undecided.intersection(outcome.dates);
  wanted.add(restated);
  if (!wanted.empty()) {
    const bool may_read_copies = !delta::is_unprepared(plan.mart().id, snapshot);
    finality::gather_evidence(plan, outcome.work, {wanted, restated, run, may_read_copies},
                              snapshot);
  }

  finality::attribute_evidence(plan, ended.intersection(applied), {}, run);
  finality::attribute_evidence(plan, overrides.released.intersection(undecided), overrides.scope,
                               run);
  finality::discard_held_evidence(plan.mart().id, ended.without(applied));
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
  const TableId mart = plan.mart().id;
  const DateSet settled = finality::settled_dates(mart, recomputation.dates(), snapshot);
  const audit::Adjustments adjustments;
  if (overrides.is_first_fill) {
    finality::Reversal{mart}.apply(plan, rules, adjustments);
  } else if (!settled.empty()) {
    const finality::Reversal reversal{mart, dates_to_reverse(decision, settled, overrides),
                                      overrides.scope};
    reversal.apply(plan, rules, adjustments);
    summary.released.add(reversal.impact(), -1);
  }

  const std::vector<audit::ChangedDate> changed = decision.changed_dates();
  audit::Records records{&restatements, changed, &adjustments};
  std::erase_if(records.dates, [&](const auto& it) { return !decision.is_audited(it.date); });
  if (const std::vector<Day> aged_out = decision.aged_out_dates(); !aged_out.empty())
    run.details = pg::with_member(run.details, "aged_out", pg::to_value(aged_out));
  summary.id = audit::append(plan.mart(), run, records);

  const finality::Outcome outcome = decision.conclude();
  const DateSet news = finality::store(outcome);
  // The changes may have come to nothing on some pending dates, which are as held as they were.
  DateSet held = outcome.held_dates();
  held.add(finality::held_among(
      finality::load_states(mart, recomputation.dates().without(dates), snapshot)));
  const DateSet undecided = settled.empty()
                                ? held
                                : finality::undecided_dates(mart, recomputation.dates(), held,
                                                            pg::HeldSnapshot::latest());
  // What a decision leaves held on a date that it changes is no news.
  DateSet decided = overrides.released;
  if (overrides.is_cascade) {
    for (const audit::ChangedDate& it : changed) decided.add(it.date);
  }
  finality::raise_alerts(outcome, news.intersection(undecided).without(decided));
  summary.held = static_cast<std::int32_t>(undecided.listed_dates().size());
  follow_with_evidence(plan, outcome, overrides, settled, undecided, *summary.id, snapshot);
  passing_on.write(work, changed);
}

}  // namespace late_arrival::run
