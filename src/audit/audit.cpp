#include "audit/audit.hpp"

#include "catalog/store.hpp"
#include "pg/query.hpp"
#include "pg/table_writer.hpp"
#include "pg/trigger.hpp"

extern "C" {
#include "commands/sequence.h"
}

namespace late_arrival::audit {
namespace {

constexpr std::array<std::string_view, 5> kActionNames{"reconcile", "fill", "close", "reopen",
                                                       "release"};

std::int64_t next_value_of(Oid sequence) { return pg::call(nextval_internal, sequence, false); }

void append_restatements(RunId id, const Run& run, const Restatements& restatements) {
  const Oid ids = catalog::store::relation("audit_id_seq");
  pg::TableWriter table{catalog::store::relation("restatement"),
                        {"audit_id", "run_id", "recorded_at", "mart_id", "business_date", "change",
                         "grain", "before", "after", "impact"}};
  restatements.rows().for_each([&](TupleTableSlot& row) {
    const auto at = [&](int column) { return pg::value_of(row, column); };
    table.add(next_value_of(ids), id, run.started_at, run.mart, at(0), at(1), at(2), at(3), at(4),
              at(5));
  });
}

void append_causes(RunId run, TableId mart, const std::vector<ChangedDate>& dates) {
  pg::TableWriter table{catalog::store::relation("cause"),
                        {"run_id", "mart_id", "business_date", "kind", "source_id", "written_by",
                         "row_count", "rows_changed", "was_published"}};
  for (const ChangedDate& changed : dates) {
    for (const Cause& cause : changed.causes) {
      table.add(run, mart, changed.date, name_of(cause.kind), cause.source, cause.written_by,
                cause.rows, changed.rows_changed, changed.was_published);
    }
  }
}

}  // namespace

Restatements::Restatements()
    : rows_{"restated",
            {{"business_date", DATEOID},
             {"change", TEXTOID},
             {"grain", JSONBOID},
             {"before", JSONBOID},
             {"after", JSONBOID},
             {"impact", JSONBOID}}} {}

void Restatements::add(const Restatement& row) const {
  rows_.add(row.date, row.change, row.grain, row.before, row.after, row.impact);
}

RunId append(const Run& run, const Restatements& restatements,
             const std::vector<ChangedDate>& dates) {
  const RunId id{next_value_of(catalog::store::relation("run_id_seq"))};
  if (restatements.rows().size() > 0) {
    append_restatements(id, run, restatements);
    append_causes(id, run.mart, dates);
  }
  const auto unless_open = [](Day day) {
    return is_finite(day) ? BusinessDate{day} : std::nullopt;
  };
  pg::TableWriter{catalog::store::relation("run"),
                  {"run_id", "mart_id", "started_at", "finished_at", "run_by", "reason", "method",
                   "dates", "inserted", "updated", "deleted", "action", "from_date", "to_date"}}
      .add(id, run.mart, run.started_at, std::max(pg::clock_now(), run.started_at), run.run_by,
           run.reason, run.method, run.dates, run.inserted, run.updated, run.deleted,
           kActionNames.at(static_cast<std::size_t>(run.action)), unless_open(run.days.first),
           unless_open(run.days.last));
  catalog::store::run(R"(
      MERGE INTO run_count USING (SELECT) one ON mart_id = $1
      WHEN NOT MATCHED THEN INSERT (mart_id, runs) VALUES ($1, 1)
      WHEN MATCHED THEN UPDATE SET runs = runs + 1)",
                      run.mart);
  return id;
}

void count_old_runs() {
  catalog::store::run(
      "INSERT INTO run_count (mart_id, runs) SELECT mart_id, count(*) FROM run GROUP BY 1 "
      "ON CONFLICT (mart_id) DO UPDATE SET runs = excluded.runs");
}

Beginning beginning_of(TableId mart, const pg::HeldSnapshot& snapshot) {
  const pg::Result rows = catalog::store::run_at(snapshot, R"(
      (SELECT run_id, started_at FROM run WHERE mart_id = $1 AND action = 'fill' ORDER BY started_at DESC LIMIT 1)
      UNION ALL
      (SELECT run_id, started_at FROM run WHERE mart_id = $1 ORDER BY started_at LIMIT 1)
      ORDER BY 1 DESC)",
                                                 mart);
  if (rows.empty()) return {RunId{PG_INT64_MAX}, pg::Instant{DT_NOEND}};
  return {rows.scalar<RunId>(), rows.front().get<pg::Instant>(1)};
}

std::optional<RunId> last_run_by(TableId mart, pg::Instant time, const pg::HeldSnapshot& snapshot) {
  const pg::Result rows = catalog::store::run_at(snapshot, R"(
      SELECT run_id FROM run WHERE mart_id = $1 AND started_at <= $2 ORDER BY started_at DESC LIMIT 1)",
                                                 mart, time);
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<RunId>()};
}

bool is_run_of(TableId mart, RunId run, const pg::HeldSnapshot& snapshot) {
  return !catalog::store::run_at(snapshot, "SELECT FROM run WHERE mart_id = $1 AND run_id = $2",
                                 mart, run)
              .empty();
}

SQL_FUNCTION(refuse_change) {
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE, "the audit of late_arrival cannot be changed"}
      .detail(fmt::format("Only runs write to \"{}\", and they only append.",
                          RelationGetRelationName(pg::trigger_data(call).tg_relation)))
      .hint("Correct the source and reconcile; the correction is audited too.");
}

}  // namespace late_arrival::audit
