// What the audit says of a mart's past: its runs, and its rows after any of them.
#pragma once

#include <optional>
#include <vector>

#include "audit/baselines.hpp"
#include "audit/renames.hpp"
#include "audit/row_bag.hpp"
#include "pg/index_scan.hpp"

namespace late_arrival::audit {

// The last archiving took the audit rows of the runs up to `run`, which were those before `time`.
struct ArchiveBoundary {
  RunId run;
  pg::Instant time;
  std::string table;
  // The runs that archived before, whose baselines it has replaced.
  std::vector<RunId> earlier;
};

// Gets a past state, each row in one of two forms.
struct PastRows {
  std::function<void(const PastRow&)> add;
  // For a row that no run has touched, which can often be used as it is.  It may refuse.
  std::function<bool(const CopiedRow&)> add_unchanged;
  // Forgets the rows so far.
  std::function<void()> clear;
};

class History {
 public:
  History(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot);

  [[nodiscard]] const std::vector<Baseline>& baselines() const { return baselines_; }
  [[nodiscard]] std::optional<ArchiveBoundary> archive_boundary() const;
  // The last run that was stamped by then.
  [[nodiscard]] std::optional<RunId> last_run_by(pg::Instant time) const;
  [[nodiscard]] bool has_run(RunId run) const;
  // How many audit rows the runs up to that one have.
  [[nodiscard]] std::int64_t rows_through(RunId run) const;
  // The earliest run after which the state is known, archiving aside.
  [[nodiscard]] std::optional<RunId> first_run() const;
  // Whether the run created or dropped the table, so that its baseline does not follow from the
  // one before.
  [[nodiscard]] bool starts_afresh(RunId run) const;

  // Fails if the audit's rows do not fit each other.
  void read_state_after(RunId run, const PastRows& rows) const;

  // The rows that a baseline and the runs after it, up to that one, lead to.
  void add_state(RowBag& bag, Baseline from, RunId through, int sign) const;
  void add_baseline(RowBag& bag, Baseline baseline, int sign) const;
  void add_table(RowBag& bag, int sign) const;

 private:
  // A baseline, or else the table.
  using Anchor = std::optional<Baseline>;
  // For each run that deleted the rows of some dates because the day had turned.
  using AgedOut = std::vector<std::pair<RunId, DateSet>>;
  // Gets the row that an audit row replaced, with -1, and the one that it wrote, with 1.  Then the
  // run, and the audit row's id.
  using AuditHandler = std::function<void(PastRow, int, RunId, std::int64_t)>;

  void read(const Anchor& anchor, const CopiedRowHandler& on_row) const;
  [[nodiscard]] PastRow past_row(const CopiedRow& row, const Anchor& anchor) const;
  [[nodiscard]] AgedOut aged_out_between(RunId after, RunId through) const;
  void read_audit(RunId after, RunId through, const AuditHandler& on_row) const;
  void read_audit_on(const DateSet& dates, RunId after, RunId through,
                     const AuditHandler& on_row) const;
  void hand_over(pg::IndexScan& row, const AuditHandler& on_row) const;
  [[nodiscard]] bool is_nearer_to_table(RunId run) const;
  DateSet add_runs(RowBag& bag, RunId after, RunId through, const AgedOut& aged, int sign) const;
  DateSet undo_runs(RowBag& bag, RunId after, RunId through) const;
  [[nodiscard]] bool replay(const Anchor& anchor, RunId run, bool trusts_dates,
                            const PastRows& rows) const;

  const catalog::Mart& mart_;
  const pg::HeldSnapshot& snapshot_;
  mutable pg::TimeZone zone_;
  Renames renames_;
  std::vector<Baseline> baselines_;
  std::vector<RunId> fresh_starts_;
};

}  // namespace late_arrival::audit
