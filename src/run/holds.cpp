#include "run/holds.hpp"

#include "delta/recompute.hpp"
#include "finality/alerts.hpp"
#include "finality/gathering.hpp"
#include "finality/settlements.hpp"

namespace late_arrival::run {

Holds::Holds(const mart::MartPlan& plan, const finality::Overrides& overrides,
             const DateSet& pending, const pg::HeldSnapshot& snapshot)
    : plan_{plan},
      mart_{plan.mart().id},
      overrides_{overrides},
      pending_{pending},
      snapshot_{snapshot},
      settled_{finality::settled_dates(mart_, pending, snapshot)} {}

pg::Value Holds::reverse_decisions(const finality::PublishDecision& decision,
                                   const finality::Rules& rules,
                                   const audit::Adjustments& adjustments) const {
  if (overrides_.is_first_fill) {
    finality::Reversal{mart_}.apply(plan_, rules, adjustments);
    return pg::kNullJson;
  }
  if (settled_.empty()) return pg::kNullJson;
  const DateSet published =
      overrides_.released.empty() ? decision.unprotected(settled_) : overrides_.released;
  const finality::Reversal reversal{mart_, published, overrides_.scope};
  reversal.apply(plan_, rules, adjustments);
  return reversal.impact();
}

DateSet Holds::conclude(const finality::Outcome& outcome, RunId run) const {
  const DateSet news = finality::store(outcome);
  DateSet undecided = undecided_after(outcome);
  // If a decision releases part of a date, the part that stays held raises no new alert.
  finality::raise_alerts(outcome, news.intersection(undecided).without(decided_by(outcome)));
  move_evidence(outcome, undecided, run);
  return undecided;
}

DateSet Holds::undecided_after(const finality::Outcome& outcome) const {
  DateSet held = outcome.held_dates();
  // A pending date whose changes cancelled out was not compared, and keeps the hold that it had.
  held.add(finality::held_among(
      finality::load_states(mart_, pending_.without(outcome.dates), snapshot_)));
  if (settled_.empty()) return held;
  return finality::undecided_dates(mart_, pending_, held, pg::HeldSnapshot::latest());
}

DateSet Holds::decided_by(const finality::Outcome& outcome) const {
  DateSet decided = overrides_.released;
  if (!overrides_.is_cascade) return decided;
  for (const auto& [date, verdict] : outcome.verdicts) {
    if (verdict.applied > 0) decided.add(date);
  }
  return decided;
}

// Evidence is gathered for the dates that are held or restated.  When a hold ends, its evidence is
// attributed to this run if the run applied something.  It is discarded if the difference simply
// disappeared, as when the late row was deleted again.
void Holds::move_evidence(const finality::Outcome& outcome, const DateSet& undecided,
                          RunId run) const {
  DateSet were_held = finality::held_among(outcome.before);
  were_held.add(settled_);
  DateSet applied = overrides_.released;
  DateSet restated;
  for (const auto& [date, verdict] : outcome.verdicts) {
    if (verdict.applied == verdict.filled) continue;
    applied.add(date);
    if (verdict.protection || verdict.restates_final || were_held.contains(date))
      restated.add(date);
  }
  const DateSet ended = were_held.intersection(outcome.dates).without(undecided);
  const DateSet kept = finality::partly_decided_dates(mart_, ended.without(restated));
  applied.add(kept);
  restated.add(kept);
  DateSet wanted = undecided.intersection(outcome.dates);
  wanted.add(restated);
  if (!wanted.empty()) {
    const bool may_read_copies = !delta::is_unprepared(mart_, snapshot_);
    finality::gather_evidence(plan_, outcome.work, {wanted, restated, run, may_read_copies},
                              snapshot_);
  }

  finality::attribute_evidence(plan_, ended.intersection(applied), {}, run);
  finality::attribute_evidence(plan_, overrides_.released.intersection(undecided), overrides_.scope,
                               run);
  finality::discard_held_evidence(mart_, ended.without(applied));
}

}  // namespace late_arrival::run
