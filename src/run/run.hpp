// The run module brings marts up to date, and has the SQL functions that close, decide on and read
// them.
//
// A run uses one snapshot and one transaction.  Say that sales_daily shows 48,250 for 12 March, and
// that the mark of a late sale of 3,400 is pending.  The run locks the mart and its tables, takes
// its snapshot, and acknowledges the mark.  It asks src/delta for the new row, 51,650, and asks
// src/finality whether 12 March may change.  If so, it merges the row into the table, appends an
// audit row, and leaves marks for the marts that read this one.  If the date is closed, it stores
// the 3,400 as held.  All of that commits together.  docs/architecture.md has the order of locks.
//
// A run:
//   run                  locking, the snapshot and the marks; reconcile() (this file)
//   table_ages           noticing a TRUNCATE or DROP that came after the snapshot
//   publish              comparing, deciding and recording
//   merge                writing the mart's table, and refusing all other writes to it
//   holds                storing what is held, with its alerts and evidence
//   passing_on           the marks for the marts above
//
// Final figures:
//   closing              close_period(), close_all(), reopen() and set_approvers()
//   decisions            release(), waive() and carry_forward()
//   deciding             the checks and locks that those two files share
//   expect, retire       the SQL functions of those names
//   alterations          auditing DDL on a mart's table
//
// Reading:
//   live, reported       the SQL functions of those names
//   verify               comparing a mart with its query
//   history, past_rows   as_of(), as_of_run() and why_changed()
//   archive              archive_audit()
//   status, date_status  the views of marts and their dates
//   metrics              the view of that name
//   survey               the state of each mart, for those views
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/audit.hpp"
#include "catalog/marts.hpp"
#include "finality/overrides.hpp"

namespace late_arrival::run {

struct RunRequest {
  std::optional<std::string> reason;
  // By default, the role that the connection acts as.
  std::optional<std::string> run_by = {};
  audit::Action action = audit::Action::reconcile;
  // These two are for the record of a decision.
  DayRange days = kAllDays;
  pg::Value details = pg::kNullJson;
  finality::Overrides overrides = {};
};

struct RunSummary {
  // Nothing if there was nothing to do.
  std::optional<RunId> id;
  audit::Run run;
  // How many of the run's dates are still waiting for a decision.
  std::int32_t held = 0;
  // For a release: the sum of what it applied that had not been decided on before.
  pg::JsonSum released = {};
};

// Runs the mart once.  The caller must hold the mart's lock.
RunSummary reconcile(const catalog::Mart& mart, const RunRequest& request);

// A series of runs that all see the same committed writes, whatever the isolation level.  A
// decision needs that: release() first catches up and checks the held amount against what was
// reviewed, and then publishes it.  A sale that commits in between must not be published too.
class SharedSnapshot {
 public:
  // The marts must be locked, and each must come after the marts that it reads.
  explicit SharedSnapshot(std::vector<catalog::Mart> marts);

  [[nodiscard]] const std::vector<catalog::Mart>& marts() const { return marts_; }
  // Reconciles all the marts, with the reason "before <function>".
  void catch_up(std::string_view function) const;
  RunSummary reconcile(const catalog::Mart& mart,
                       const RunRequest& request) const;  // NOLINT(*-use-nodiscard)

 private:
  std::vector<catalog::Mart> marts_;
  pg::HeldSnapshot snapshot_;
};

// For the worker's periodic sweep.  Returns whether a run would have anything to do, and raises the
// alerts that are due merely because time has passed.  Fails if the mart is broken.
bool check(const catalog::Mart& mart);

// Locks and returns the given marts and the marts under them, leaving out any that neither the
// current role nor one of `owners` owns.  In the result, each mart comes after those that it reads.
std::vector<catalog::Mart> lock_runnable(const std::vector<TableId>& marts,
                                         std::vector<Oid> owners = {});

// A row of the result of reconcile() or release().
void add_summary(const pg::RowWriter& rows, const catalog::Mart& mart, const RunSummary& summary);

}  // namespace late_arrival::run
