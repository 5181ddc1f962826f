#include "finality/outcome.hpp"

#include <algorithm>

#include "finality/stored_totals.hpp"

namespace late_arrival::finality {

DateSet Outcome::held_dates() const {
  DateSet held;
  for (const auto& [date, verdict] : verdicts) {
    if (verdict.state.hold) held.add(date);
  }
  return held;
}

DateSet store(const Outcome& outcome) {
  const TableId mart = outcome.mart.id;
  // Most runs have no control totals, and can skip this table.  If the user has removed a date's
  // last total, its stored result must still be deleted; the removal leaves a recheck mark to say
  // so.
  const bool may_have_lost_totals = std::ranges::any_of(
      outcome.work.causes,
      [](const mart::PendingMark& cause) { return !stands_for_rows(cause.mark.kind); });
  if (!outcome.totals.dates().empty() || may_have_lost_totals) {
    replace_checked_totals(mart, outcome.dates, outcome.totals.results());
  }

  DateStates after;
  for (const auto& [date, verdict] : outcome.verdicts) {
    if (date && verdict.state != DateState{}) after[*date] = verdict.state;
  }
  if (outcome.before.empty() && after.empty()) return {};
  DateSet news = replace_held_rows(mart, outcome.dates.without(outcome.by_group),
                                   outcome.touched_grains, outcome.held_rows);
  replace_states(mart, outcome.dates, after, outcome.deferred);
  return news;
}

}  // namespace late_arrival::finality
