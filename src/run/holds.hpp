// What a run does about holds after it has written the mart's table.  It reverses the waivers and
// carry-forwards of rows that it has now published, stores what stays held, raises the alerts, and
// updates the evidence behind changed_rows().
#pragma once

#include "finality/publish_decision.hpp"

namespace late_arrival::run {

// It needs the mart's lock.
class Holds {
 public:
  // `pending` has the dates that the run was for, also those on which the changes came to nothing.
  Holds(const mart::MartPlan& plan, const finality::Overrides& overrides, const DateSet& pending,
        const pg::HeldSnapshot& snapshot);

  // Reverses the waivers and carry-forwards of the rows for which the run has published the query's
  // figures, since they would otherwise count twice.  Returns the sum of their differences.  Call
  // it before the run is recorded.
  [[nodiscard]] pg::Value reverse_decisions(const finality::PublishDecision& decision,
                                            const finality::Rules& rules,
                                            const audit::Adjustments& adjustments) const;
  // Call it after the run is recorded.  Gives the pending dates that still wait for a decision.
  [[nodiscard]] DateSet conclude(const finality::Outcome& outcome, RunId run) const;

 private:
  [[nodiscard]] DateSet undecided_after(const finality::Outcome& outcome) const;
  [[nodiscard]] DateSet decided_by(const finality::Outcome& outcome) const;
  void move_evidence(const finality::Outcome& outcome, const DateSet& undecided, RunId run) const;

  const mart::MartPlan& plan_;
  TableId mart_;
  const finality::Overrides& overrides_;
  const DateSet& pending_;
  const pg::HeldSnapshot& snapshot_;
  // The pending dates that had a row which was waived or carried forward.
  DateSet settled_;
};

}  // namespace late_arrival::run
