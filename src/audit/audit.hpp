// The append-only record of runs and of the mart rows that they changed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

// A fill is the first run on a new table, and has no audit rows.
enum class Action : std::uint8_t { reconcile, fill, close, reopen, release };

struct Run {
  TableId mart{};
  pg::Instant started_at{};
  std::string run_by;
  std::optional<std::string> reason;
  std::string_view method = "none";
  std::int32_t dates = 0;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  Action action = Action::reconcile;
  // The dates that a close, reopening or release names.
  DayRange days = kAllDays;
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
  std::vector<Cause> causes;
  // The part of them that earlier runs held back.
  std::vector<Cause> deferred;
};

RunId append(const Run& run, const Restatements& restatements,
             const std::vector<ChangedDate>& dates);
// Version 0.1.0 kept no count of runs.
void count_old_runs();

// The run that history starts from: the last fill of a new table, or else the adoption.
struct Beginning {
  RunId run;
  pg::Instant at;
};

Beginning beginning_of(TableId mart, const pg::HeldSnapshot& snapshot);
// The mart's last run that was stamped by then.
std::optional<RunId> last_run_by(TableId mart, pg::Instant time, const pg::HeldSnapshot& snapshot);
bool is_run_of(TableId mart, RunId run, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::audit
