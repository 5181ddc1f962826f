// Decides, date by date, whether a run applies its difference, holds it or leaves it unpublished.
#pragma once

#include <map>

#include "finality/date_states.hpp"
#include "finality/outcome.hpp"
#include "finality/rules.hpp"
#include "finality/totals.hpp"
#include "mart/comparison.hpp"
#include "mart/pending.hpp"

namespace late_arrival::finality {

// What a run may overrule.
struct Overrides {
  // A new table has no figures to protect.
  bool is_first_fill = false;
  // An adopted table is brought up to date, whatever its dates' age.
  bool is_adoption = false;
  DateSet released = {};
};

class PublishDecision {
 public:
  PublishDecision(const mart::MartPlan& plan, const mart::PendingWork& work, Overrides overrides,
                  const pg::HeldSnapshot& snapshot);

  // The pending and released dates, less the retired ones.
  [[nodiscard]] const DateSet& dates() const { return dates_; }
  // Those of them that the last run left equal to the query, and that have no totals to check.
  [[nodiscard]] DateSet settled_dates() const;
  void observe(const TupleTableSlot& actual) { totals_.add(actual); }
  // Call it after the query's last row, and before the first change.
  void decide(const mart::RowsByDate& rows);

  // Gives whether the change is to be applied.  If not, it keeps what it must.
  bool admit(const mart::Change& change);
  // The dates with admitted changes.
  [[nodiscard]] std::vector<audit::ChangedDate> changed_dates() const;
  // Call it after the last change.  The result refers to this object.
  Outcome conclude();

 private:
  [[nodiscard]] std::optional<Hold> hold_for(Day date, const Verdict& verdict,
                                             mart::RowCounts rows) const;
  [[nodiscard]] bool has_held_remnant(Day date) const;
  void find_remnants(const mart::RowsByDate& rows);
  void hold_periods_of_remnants();
  [[nodiscard]] bool came_past_horizon(Day date, const Verdict& verdict) const;
  [[nodiscard]] std::vector<audit::Cause> causes_of(BusinessDate date,
                                                    const Verdict& verdict) const;

  const mart::MartPlan& plan_;
  const mart::PendingWork& work_;
  Overrides overrides_;
  Rules rules_;
  DateSet dates_;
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
