// A run: one snapshot and one transaction, in which a mart's pending dates are recomputed, the
// difference is audited and merged, and the marks are acknowledged.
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
  std::int32_t held = 0;
  // For a release: the sum of what it applied that had not been decided on before.
  pg::JsonSum released = {};
};

// It needs the mart's lock.
RunSummary reconcile(const catalog::Mart& mart, const RunRequest& request);

// Runs that all see the same committed writes, whatever the isolation level.  A decision needs
// that: what it acts on must be what it has just looked at.
class SharedSnapshot {
 public:
  // The marts must be locked, and each come after those that it reads.
  explicit SharedSnapshot(std::vector<catalog::Mart> marts);

  [[nodiscard]] const std::vector<catalog::Mart>& marts() const { return marts_; }
  // Reconciles them all.  The runs' reason says that they came before that function.
  void catch_up(std::string_view function) const;
  RunSummary reconcile(const catalog::Mart& mart,
                       const RunRequest& request) const;  // NOLINT(*-use-nodiscard)

 private:
  std::vector<catalog::Mart> marts_;
  pg::HeldSnapshot snapshot_;
};

// For a sweep.  Gives whether a run has anything to do, and raises the alerts that time alone
// brings about.  Fails if the mart is broken.
bool check(const catalog::Mart& mart);

// Those of the marts, and of the marts under them, that the current role owns, or one of `owners`
// does.  They come locked, each after the ones that it reads.
std::vector<catalog::Mart> lock_runnable(const std::vector<TableId>& marts,
                                         std::vector<Oid> owners = {});

// A row of the result of reconcile() or release().
void add_summary(const pg::RowWriter& rows, const catalog::Mart& mart, const RunSummary& summary);

}  // namespace late_arrival::run
