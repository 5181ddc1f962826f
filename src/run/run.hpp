// A run: one snapshot and one transaction, in which a mart's pending dates are recomputed, the
// difference is audited and merged, and the marks are acknowledged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/audit.hpp"
#include "catalog/marts.hpp"

namespace late_arrival::run {

struct RunRequest {
  std::optional<std::string> reason;
  // By default, the role that the connection acts as.
  std::optional<std::string> run_by = {};
  audit::Action action = audit::Action::reconcile;
  // The dates that a release applies to.
  DayRange days = kAllDays;
  bool is_adoption = false;
};

struct RunSummary {
  // Nothing if there was nothing to do.
  std::optional<RunId> id;
  audit::Run run;
  std::int32_t held = 0;
};

// Both need the mart's lock.
RunSummary reconcile(const catalog::Mart& mart, const RunRequest& request);
// Records a close or a reopening as a run that changes no row.
void record_decision(const catalog::Mart& mart, const RunRequest& request);

// For a sweep.  Gives whether a run has anything to do, and raises the alerts that time alone
// brings about.  Fails if the mart is broken.
bool check(const catalog::Mart& mart);

// Those of the marts, and of the marts under them, that the current role owns.  They come locked,
// each after the ones that it reads.
std::vector<catalog::Mart> lock_runnable(const std::vector<TableId>& marts);

// A row of the result of reconcile() or release().
void add_summary(const pg::RowWriter& rows, const catalog::Mart& mart, const RunSummary& summary);

}  // namespace late_arrival::run
