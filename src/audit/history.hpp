// What the audit says of a mart's past: its runs, and its rows after any of them.
//
// A past state is computed from an "anchor", which is a baseline or the table itself, in a RowBag:
//
//   forward   state = earlier baseline + (after - before) of each audit row up to the run
//   backward  state = later anchor     - (after - before) of each audit row since the run
#pragma once

#include <optional>
#include <vector>

#include "audit/baselines.hpp"
#include "audit/renames.hpp"
#include "audit/row_bag.hpp"
#include "pg/index_scan.hpp"

namespace late_arrival::audit {

// Describes the last archive_audit().  It moved the audit rows of the runs up to `run`, which are
// those before `time`, to `table`.
struct ArchiveBoundary {
  RunId run;
  pg::Instant time;
  std::string table;
  // The runs of earlier archive_audit() calls, whose baselines this one has replaced.
  std::vector<RunId> earlier;
};

// Callbacks that receive a past state.  Each row goes to `add` or to `add_unchanged`.
struct PastRows {
  std::function<void(const PastRow&)> add;
  // Offered a row straight from the anchor, which saves converting it to JSON.  If it returns
  // false, the row goes to `add`.
  std::function<bool(const CopiedRow&)> add_unchanged;
  // Discards the rows received so far, before another attempt from a different anchor.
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

  // Adds to the bag, with that sign, the state that results from a baseline and the runs after it
  // up to `through`.
  void add_state(RowBag& bag, Baseline from, RunId through, int sign) const;
  void add_baseline(RowBag& bag, Baseline baseline, int sign) const;
  void add_table(RowBag& bag, int sign) const;

 private:
  // A baseline, or else the table.
  using Anchor = std::optional<Baseline>;
  // The runs that deleted dates because a condition on current_date began to exclude them, with
  // those dates.  Such deletions have no audit rows.
  using AgedOut = std::vector<std::pair<RunId, DateSet>>;
  // Called with an audit row's `before` and the sign -1, and with its `after` and the sign 1.  The
  // other arguments are the run and the audit row's id.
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
