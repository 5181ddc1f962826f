// Reading the past: as_of(), as_of_run() and why_changed().
//
// A past state is the table, less the rows that later runs wrote, plus those that they replaced.
// Whole rows are matched, not keys, so that it holds across a change of grain.

#include <numeric>

#include "audit/audit.hpp"
#include "finality/rules.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::run {
namespace {

class PastState {
 public:
  PastState(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot,
            const pg::RowWriter& result)
      : mart_{mart},
        snapshot_{snapshot},
        result_{result},
        shape_{mart},
        all_columns_(shape_.columns().size()),
        sorter_{sorted_columns(), {kRow, kOrder}} {
    std::iota(all_columns_.begin(), all_columns_.end(), 0);
  }

  void emit_after(RunId run, pg::Instant filled_at) {
    const pg::AsRole as_owner{pg::owner_of(mart_.table), mart_.config.time_zone};
    const std::optional<std::string>& refreshed = mart_.config.refreshed_column;
    const std::string columns = join(shape_.columns(), ", ", [](const pg::Column& column) {
      return "r." + pg::quoted(column.name);
    });

    DateSet changed;
    select(later_images(columns, run, filled_at), [&](TupleTableSlot& row) {
      changed.add(shape_.date_of(row));
      sort(row);
    });
    select(fmt::format("SELECT {}, {}, 1, {} FROM {} r", columns,
                       refreshed ? pg::quoted(*refreshed) : "NULL::timestamptz", PG_INT64_MAX,
                       pg::name_of(mart_.table).sql()),
           [&](TupleTableSlot& row) {
             changed.contains(shape_.date_of(row)) ? sort(row) : emit(pg::values_of(row));
           });
    emit_survivors();
  }

 private:
  // A sorted row is these, then the shape's columns, then the refreshed column.
  enum Sorted { kRow, kOrder, kSign, kValues };

  [[nodiscard]] std::optional<pg::TableColumn> refreshed_column() const {
    const std::optional<std::string>& name = mart_.config.refreshed_column;
    return name ? pg::OpenTable{mart_.table, AccessShareLock}.column(*name) : std::nullopt;
  }

  [[nodiscard]] std::vector<pg::Column> sorted_columns() const {
    std::vector<pg::Column> columns{{"", JSONBOID}, {"", INT8OID}, {"", INT4OID}};
    columns.insert(columns.end(), shape_.columns().begin(), shape_.columns().end());
    columns.push_back({"", refreshed_ ? refreshed_->type : TIMESTAMPTZOID});
    return columns;
  }

  // The mart's audit rows after the run.  Where the refreshed column needs it, `changed_at` is
  // when the row's key last changed up to that run, from one reading of each date's history.
  [[nodiscard]] std::string later_audit(RunId run) const {
    const std::string audit =
        fmt::format("late_arrival.audit WHERE mart::oid = {}::oid", mart_.table);
    const std::string is_later = fmt::format("run_id > {}", static_cast<std::int64_t>(run));
    if (!refreshed_) return fmt::format("SELECT * FROM {} AND {}", audit, is_later);

    // A finer grain adds keys, which are NULL in the rows from before it.
    return fmt::format(R"(
        SELECT * FROM (
          SELECT history.*, max(recorded_at) FILTER (WHERE NOT {})
                            OVER (PARTITION BY jsonb_strip_nulls(grain)) AS changed_at
          FROM (SELECT DISTINCT business_date AS day FROM {} AND {}) changed,
               LATERAL (SELECT * FROM {} AND business_date = day
                        UNION ALL
                        SELECT * FROM {} AND business_date IS NULL AND day IS NULL OFFSET 0) history
        ) stamped WHERE {})",
                       is_later, audit, is_later, audit, audit, is_later);
  }

  // Each row that a later run replaced, with 1, and each that it wrote, with -1.
  [[nodiscard]] std::string later_images(const std::string& columns, RunId run,
                                         pg::Instant filled_at) const {
    std::string last_changed = "NULL::timestamptz";
    if (refreshed_) {
      last_changed = fmt::format("coalesce(a.changed_at, '{}')::{}",
                                 pg::call(timestamptz_to_str, static_cast<TimestampTz>(filled_at)),
                                 pg::call(format_type_be, refreshed_->type));
    }
    return fmt::format(R"(
        SELECT {}, {}, image.sign, a.audit_id
        FROM ({}) a,
             LATERAL (VALUES (1, a.before), (-1, a.after)) AS image(sign, measures),
             jsonb_populate_record(NULL::{}, a.grain || image.measures) r
        WHERE image.measures IS NOT NULL)",
                       columns, last_changed, later_audit(run), pg::name_of(mart_.table).sql());
  }

  void select(const std::string& text, const pg::RowHandler& on_row) const {
    pg::run_select(pg::prepare_select(text), snapshot_.get(), on_row);
  }

  // The row is the shape's columns, the refreshed column, its sign and its place in time.
  void sort(const TupleTableSlot& row) {
    pg::RowValues values = pg::values_of(row);
    const int sign = static_cast<int>(all_columns_.size()) + 1;
    values.resize(sign);
    values.insert(values.begin(), {shape_.object_of(row, all_columns_), pg::value_of(row, sign + 1),
                                   pg::value_of(row, sign)});
    sorter_.add(values);
  }

  void emit(std::span<const pg::Value> row) const {
    pg::RowValues values(result_.columns()->natts);
    for (const int at : all_columns_) values[shape_.columns()[at].number - 1] = row[at];
    if (refreshed_) values[refreshed_->number - 1] = row[all_columns_.size()];
    result_.add_row(values);
  }

  // A row that is replaced, or still there, without having been written since was there then.
  void emit_survivors() {
    const pg::ScratchContext scratch;
    std::int64_t written_since = 0;
    while (const TupleTableSlot* row = sorter_.next()) {
      const pg::ContextSwitch per_row = scratch.fresh();
      if (!sorter_.repeats_key(1)) require_all_found(written_since);
      if (pg::from_value<std::int32_t>(pg::value_of(*row, kSign)) < 0) {
        ++written_since;
      } else if (written_since > 0) {
        --written_since;
      } else {
        const pg::RowValues values = pg::values_of(*row);
        emit(std::span{values}.subspan(kValues));
      }
    }
    require_all_found(written_since);
  }

  // A row that a run wrote is either replaced by a later run or still there.
  void require_all_found(std::int64_t written_since) const {
    if (written_since == 0) return;
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("past state of mart \"{}\" cannot be reconstructed", mart_.name)}
        .detail("Its rows or column names have since been changed by something other than a run.")
        .hint("Ask for a later state, or read late_arrival.audit.");
  }

  const catalog::Mart& mart_;
  const pg::HeldSnapshot& snapshot_;
  const pg::RowWriter& result_;
  mart::Shape shape_;
  std::optional<pg::TableColumn> refreshed_ = refreshed_column();
  std::vector<int> all_columns_;
  pg::Sorter sorter_;
};

// `find_run` gives the wanted run's id, if there is one.
template <typename FindRun>
void emit_past(pg::Call& call, const FindRun& find_run) {
  const catalog::Mart mart = catalog::marts::require_readable(call.table_of_row_type(0));
  pg::lock_table(mart.table, AccessShareLock);
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const audit::Beginning beginning = audit::beginning_of(mart.id, snapshot);
  const std::optional<RunId> run = find_run(mart, snapshot);
  if (!run || *run < beginning.run) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("mart \"{}\" has no such past state", mart.name)}
        .detail(fmt::format("Its history begins with run {}.",
                            static_cast<std::int64_t>(beginning.run)))
        .hint("The view late_arrival.runs lists its runs and their times.");
  }
  const pg::RowWriter result = call.rows();
  PastState{mart, snapshot, result}.emit_after(*run, beginning.at);
}

}  // namespace

SQL_FUNCTION(as_of) {
  emit_past(call, [&](const catalog::Mart& mart, const pg::HeldSnapshot& snapshot) {
    return audit::last_run_by(mart.id, call.required<pg::Instant>(1), snapshot);
  });
  return pg::kVoid;
}

SQL_FUNCTION(as_of_run) {
  emit_past(call, [&](const catalog::Mart& mart, const pg::HeldSnapshot& snapshot) {
    const auto run = call.required<RunId>(1);
    return audit::is_run_of(mart.id, run, snapshot) ? std::optional{run} : std::nullopt;
  });
  return pg::kVoid;
}

SQL_FUNCTION(why_changed) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  DayRange days = call.days(1, 2);
  // A broken mart still has its history, with its dates taken as they are.
  pg::attempt([&] {
    const mart::MartPlan plan{mart};
    days.first = finality::Rules{plan}.first_date_from(days.first);
  });

  const pg::RowWriter rows = call.rows();
  const pg::AsRole pinned{GetUserId()};
  const std::string text =
      fmt::format(R"(
      SELECT business_date, run_id, recorded_at, run_by, reason, rows_changed, impact, causes
      FROM late_arrival.restatements
      WHERE mart::oid = $1 AND recorded_at >= $4 AND {}
      ORDER BY business_date, run_id)",
                  days == kAllDays ? "true" : "business_date BETWEEN $2 AND $3");
  const std::array parameters{
      pg::to_value(mart.table), pg::to_value(days.first), pg::to_value(days.last),
      pg::to_value(call.optional<pg::Instant>(3).value_or(pg::Instant{DT_NOBEGIN}))};
  for (const pg::Row& row : pg::execute({text.c_str()}, parameters)) rows.add_row(row.values());
  return pg::kVoid;
}

}  // namespace late_arrival::run
