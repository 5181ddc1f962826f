// Decides, date by date, whether a run applies its difference, holds it or leaves it unpublished.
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
  // The dates are those that the run looks at.  None may be retired, unless it is a first fill.
  PublishDecision(const mart::MartPlan& plan, const Rules& rules, const mart::PendingWork& work,
                  Overrides overrides, DateSet dates, const pg::HeldSnapshot& snapshot);

  // Of the dates that have changed rows, gives those that can be decided from these rows alone. The
  // caller then shows it all the rows of the other dates.
  const DateSet& take_by_group(const mart::RowChanges& changes, const DateSet& dates,
                               const pg::HeldSnapshot& snapshot);
  void observe(const TupleTableSlot& actual) { totals_.add(actual); }
  // Call it after the query's last row, and before the first change.
  void decide(mart::RowsByDate rows);

  // Gives the part of the change that is to be applied, and keeps what it must of the rest.
  std::optional<mart::Change> admit(const mart::Change& change);
  // Whether the date's changes get audit rows.
  [[nodiscard]] bool is_audited(BusinessDate date) const;
  // The dates whose rows were deleted because the day has turned.
  [[nodiscard]] std::vector<Day> aged_out_dates() const;
  // Those of the dates on which nothing would be held any more.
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
  // The mart dates of partitions that went and left their days empty.
  DateSet orphaned_;
  std::map<BusinessDate, Verdict> verdicts_;
  audit::Restatements held_;
};

audit::Restatement restatement_of(const mart::Shape& shape, const mart::Change& change);

}  // namespace late_arrival::finality
