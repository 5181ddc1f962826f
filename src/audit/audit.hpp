// The append-only record of runs, of the mart rows that they changed, and of decisions.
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
  // The part of them that earlier runs held back.
  std::vector<Cause> deferred;
};

// What goes with a run.
struct Records {
  const Restatements* restatements = nullptr;
  std::vector<ChangedDate> dates = {};
  const Adjustments* adjustments = nullptr;
  // For an archiving: stores a baseline in the name of the given run, and gives its digest.
  std::function<pg::Digest(RunId)> store_baseline = {};
};

// Call it once the table has the run's changes.  It needs the mart's lock and some lock on its
// table. So an exclusive lock on the table keeps all other callers out, and is enough by itself.
RunId append(const catalog::Mart& mart, const Run& run, const Records& records = {});
// The same for a run that acknowledges no marks.  It locks the table, and fills in who and when.
RunId record(const catalog::Mart& mart, Run run, const Records& records = {});

// Removes the audit rows of runs up to that one, and the baselines before it.
void remove_through(TableId mart, RunId run);

// Version 0.1.0 kept no count of runs, no impact of a date and no chain.
void complete_old_runs();

}  // namespace late_arrival::audit
