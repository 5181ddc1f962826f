// The audit module keeps the append-only record of runs, of the mart rows that they changed, and of
// decisions.  It can prove that the record is intact, and reconstruct a mart's past from it.
//
// A run that applies a late sale of 3,400 appends a row to each of four tables:
//
//   restatement  12 March, Northeast: before 48,250, after 51,650, impact 3,400
//   cause        12 March: 1 late row in sales, and the role that wrote it
//   run          who ran it, when and why; 1 date, 1 row updated
//   chain        a SHA-256 of those three rows and of the previous run's digest
//
// Past states are sums of signed rows.  A baseline, which is a copy of the whole mart, has 48,250
// with +1.  The restatement has 48,250 with -1 and 51,650 with +1.  Their sum is the mart after the
// run.
//
//   audit        appending a run and all that goes with it (this file)
//   chain        the hash chain
//   baselines    storing and reading the copies of a mart
//   row_bag      adding up signed rows
//   history      a mart's rows after any run
//   renames      reading old records under today's column names
//   differences  audit rows for changes that DDL made
//   proof        audit_digest() and verify_audit()
//   alerts       raising alerts
//   silence      the alert for a source that nobody writes to
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "audit/baselines.hpp"
#include "core/change_kind.hpp"
#include "core/date_set.hpp"
#include "core/ids.hpp"
#include "pg/session.hpp"
#include "pg/sql.hpp"

namespace late_arrival::audit {

// A mart row's change.  The values are jsonb.
struct Restatement {
  BusinessDate date;
  std::string_view change;
  pg::Value grain;
  pg::Value before;
  pg::Value after;
  pg::Value impact;
};

class Restatements {
 public:
  Restatements();
  void add(const Restatement& row) const;
  [[nodiscard]] const pg::NamedRows& rows() const { return rows_; }

 private:
  pg::NamedRows rows_;
};

// Differences that were waived or carried forward, or their reversals.
class Adjustments : public pg::NamedRows {
 public:
  Adjustments()
      : NamedRows{"adjusted",
                  {{"business_date", DATEOID},
                   {"post_on", DATEOID},
                   {"grain", JSONBOID},
                   {"impact", JSONBOID}}} {}
};

enum class Action : std::uint8_t {
  reconcile,
  // The first run on a new table.  It has audit rows only for dates that were final before.
  fill,
  close,
  reopen,
  release,
  waive,
  carry_forward,
  // A control total was replaced or removed.
  expect,
  rename,
  // The table was changed other than by a run.
  alter,
  // The table is gone.  It has audit rows only for final dates.
  drop,
  forget,
  set_approvers,
  archive
};

struct Run {
  TableId mart{};
  pg::Instant started_at{};
  std::string run_by = {};
  std::optional<std::string> reason = {};
  std::string_view method = "none";
  std::int32_t dates = 0;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  Action action = Action::reconcile;
  // The dates that a decision names.
  DayRange days = kAllDays;
  std::optional<std::string> session_by = {};
  // A jsonb object.  docs/audit.md lists the members of each action.
  pg::Value details = pg::kNullJson;
};

// Writes of one kind, to one table, by one role.
struct Cause {
  ChangeKind kind;
  TableId source;
  std::string written_by;
  std::int64_t rows;
};

struct ChangedDate {
  BusinessDate date;
  std::int64_t rows_changed;
  bool was_published;
  bool is_restatement;
  std::vector<Cause> causes;
  // Those of the causes that earlier runs held back.
  std::vector<Cause> deferred;
};

// The rows to append together with a run.
struct Records {
  const Restatements* restatements = nullptr;
  std::vector<ChangedDate> dates = {};
  const Adjustments* adjustments = nullptr;
  // Set only by archive_audit(): stores a baseline on behalf of the given run, and returns its
  // digest.
  std::function<pg::Digest(RunId)> store_baseline = {};
};

// Appends the run, its records and its link in the chain.  Call it after the table has the run's
// changes, since it may store a baseline.  The caller must hold the mart's lock and some lock on
// the mart's table.  Because all callers do, an exclusive lock on the table is also enough by
// itself.
RunId append(const catalog::Mart& mart, const Run& run, const Records& records = {});
// Like append(), for an action that acknowledges no marks, such as a close.  It locks the table,
// and fills in the role and the time.
RunId record(const catalog::Mart& mart, Run run, const Records& records = {});

// Removes the audit rows of runs up to that one, and the baselines before it.
void remove_through(TableId mart, RunId run);

// For the migration from version 0.1.0, which kept no count of runs, no impact for each date and no
// chain.  Computes them for the runs that it recorded.
void complete_old_runs();

}  // namespace late_arrival::audit
