// The finality module protects figures that have become final, because their date was closed or is
// past its horizon.  A run still computes such a date, but "holds" any difference: the mart's table
// keeps its figure, and the difference is stored until a person decides about it.
//
// Say that a mart shows a revenue of 100 for 12 March, and March is closed.  Two sales are
// inserted, 25 for 12 March and 40 for 2 April.  The next run applies the 40.  For 12 March the
// query gives 125, but the table keeps 100.  The run stores both figures in held_row, keeps the
// late sale as evidence, and raises a "held" alert.  A release would then publish 125.  A waiver
// would leave 100, and record that the 25 has been decided.
//
//   rules          whether a mart date is closed, past its horizon or retired
//   periods        the last source day that feeds a mart date: 31 March for the month of March
//   lateness       whether a write was late enough to make its change a restatement
//   totals         checks control totals; stored_totals has their tables
//   overrides      the part of a held change that a release or a new column lets through
//   outcome        what a run decided for each date; date_states has the tables that store it
//   alerts         the alerts that follow from an outcome
//   evidence       the source rows behind a held difference; gathering collects them in a run
//   settlements    differences that were waived or carried forward
//   arguments      the JSON arguments of decisions and control totals
//
// This file decides, date by date, whether a run applies its difference, holds it, or leaves the
// date unpublished until its control totals match.  A run calls take_by_group(), observe() for each
// row of the other dates, decide(), admit() for each row that differs, and conclude().  The SQL
// functions that close, release and waive are in src/run.
#pragma once

#include <map>

#include "finality/date_states.hpp"
#include "finality/lateness.hpp"
#include "finality/outcome.hpp"
#include "finality/overrides.hpp"
#include "finality/rules.hpp"
#include "finality/totals.hpp"
#include "mart/comparison.hpp"
#include "mart/pending.hpp"
#include "mart/row_changes.hpp"

namespace late_arrival::finality {

class PublishDecision {
 public:
  // `dates` are the mart dates that the run covers.  None may be retired, except in a first fill.
  PublishDecision(const mart::MartPlan& plan, const Rules& rules, const mart::PendingWork& work,
                  Overrides overrides, DateSet dates, const pg::HeldSnapshot& snapshot);

  // `dates` are those for which a delta has worked out just the changed rows.  Returns the ones
  // that can be decided from those rows alone, which is called taking them "by group".  For every
  // other date, the caller must pass all the query's rows to observe().
  const DateSet& take_by_group(const mart::RowChanges& changes, const DateSet& dates,
                               const pg::HeldSnapshot& snapshot);
  void observe(const TupleTableSlot& actual) { totals_.add(actual); }
  // Call it after the query's last row, and before the first change.
  void decide(mart::RowsByDate rows);

  // Returns the part of a row's change that the run should apply, if any.  If the date is held, the
  // rest is remembered as a held row.
  std::optional<mart::Change> admit(const mart::Change& change);
  // Whether the date's changes get audit rows.
  [[nodiscard]] bool is_audited(BusinessDate date) const;
  // The dates whose rows were deleted because the day has turned.
  [[nodiscard]] std::vector<Day> aged_out_dates() const;
  // Those of `dates` on which this run would not hold a difference, if there were one.
  [[nodiscard]] DateSet unprotected(const DateSet& dates) const;
  // The dates with admitted changes.
  [[nodiscard]] std::vector<audit::ChangedDate> changed_dates() const;
  // Call it after the last change.  The result refers to this object.
  Outcome conclude();

 private:
  [[nodiscard]] std::optional<Hold> hold_for(Day date, const Verdict& verdict,
                                             mart::RowCounts rows) const;
  [[nodiscard]] bool needs_all_rows(Day date, const mart::RowChanges& changes) const;
  [[nodiscard]] bool has_difference(BusinessDate date, const Verdict& verdict) const;
  [[nodiscard]] bool has_held_remnant(Day date) const;
  void find_remnants(const mart::RowsByDate& rows);
  void hold_periods_of_remnants();
  [[nodiscard]] bool came_past_horizon(Day date, const Verdict& verdict) const;
  [[nodiscard]] std::vector<audit::Cause> deferred_causes_of(BusinessDate date) const;
  [[nodiscard]] std::vector<audit::Cause> with_causes(
      std::vector<audit::Cause> causes, const std::vector<const mart::PendingMark*>& marks) const;
  [[nodiscard]] bool is_restatement(BusinessDate date, const Verdict& verdict) const;

  const mart::MartPlan& plan_;
  const mart::PendingWork& work_;
  Overrides overrides_;
  OverriddenPart overridden_;
  const Rules& rules_;
  DateSet dates_;
  mutable Lateness lateness_{plan_, rules_, dates_};
  DateSet by_group_;
  mart::RowsByDate rows_by_group_;
  Grains touched_grains_;
  Totals totals_;
  DateStates before_;
  CausesByDate deferred_;
  // The mart dates of dropped or detached partitions whose days have no rows left in the source.
  DateSet orphaned_;
  std::map<BusinessDate, Verdict> verdicts_;
  audit::Restatements held_;
};

audit::Restatement restatement_of(const mart::Shape& shape, const mart::Change& change);

}  // namespace late_arrival::finality
