// Reading the past: as_of(), as_of_run() and why_changed().

#include "catalog/store.hpp"
#include "finality/rules.hpp"
#include "pg/query.hpp"
#include "run/past_rows.hpp"

namespace late_arrival::run {
namespace {

// The dates that are final now, together with those that had been closed by the time of that run.
Finality finality_at(TableId mart, RunId run, const pg::HeldSnapshot& snapshot) {
  Finality finality = catalog::policies::of_mart(mart).finality;
  const auto through =
      catalog::store::run_at(
          snapshot,
          "SELECT max(to_date) FROM run WHERE mart_id = $1 AND action = 'close' AND run_id <= $2",
          mart, run)
          .scalar<BusinessDate>();
  if (through) finality.close(*through);
  return finality;
}

// The state is given by a time, or else by a run.
void emit_past(pg::Call& call, std::optional<pg::Instant> time) {
  const catalog::Mart mart = catalog::marts::require_readable(call.table_of_row_type(0));
  pg::lock_table(mart.table, AccessShareLock);
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const audit::History history{mart, snapshot};
  // No run has the id 0.
  RunId run = time ? history.last_run_by(*time).value_or(RunId{}) : call.required<RunId>(1);
  if (!time && !history.has_run(run)) run = RunId{};

  const RunId first = history.first_run().value_or(audit::kLastRun);
  if (const auto boundary = history.archive_boundary();
      boundary && (time ? *time < boundary->time : run != RunId{} && run <= boundary->run)) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("that past state of mart \"{}\" has been archived", mart.name)}
        .detail(fmt::format("The audit rows from before {} were moved to {}.",
                            pg::call(timestamptz_to_str, static_cast<TimestampTz>(boundary->time)),
                            boundary->table))
        .hint("Ask for a later state.");
  }
  if (run < first) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("mart \"{}\" has no such past state", mart.name)}
        .detail(fmt::format("Its history begins with run {}.", static_cast<std::int64_t>(first)))
        .hint("The view late_arrival.runs lists its runs and their times.");
  }

  const pg::RowWriter rows = call.rows();
  PastResult result{mart, finality_at(mart.id, run, snapshot), rows};
  history.read_state_after(run, result.rows());
  result.finish(snapshot);
}

}  // namespace

SQL_FUNCTION(as_of) {
  emit_past(call, call.required<pg::Instant>(1));
  return pg::kVoid;
}

SQL_FUNCTION(as_of_run) {
  emit_past(call, std::nullopt);
  return pg::kVoid;
}

SQL_FUNCTION(why_changed) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  const DayRange days = finality::mart_dates_in(mart, call.days(1, 2));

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
