#include "audit/audit.hpp"

#include "catalog/store.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::audit {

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

RunId append(const Run& run, const Restatements& restatements) {
  const auto id = store::run("SELECT nextval('run_id_seq')").scalar<RunId>();
  if (restatements.rows().size() > 0) {
    store::run_over(restatements.rows(),
                    "INSERT INTO restatement SELECT nextval('audit_id_seq'), $1, $2, $3, * "
                    "FROM restated",
                    id, run.started_at, run.mart);
  }
  store::run(
      "INSERT INTO run "
      "VALUES ($1, $2, $3, greatest(clock_timestamp(), $3), $4, $5, $6, $7, $8, $9, $10, $11)",
      id, run.mart, run.started_at, run.run_by, run.reason, run.method, run.dates, run.inserted,
      run.updated, run.deleted, run.is_first_fill);
  return id;
}

SQL_FUNCTION(refuse_change) {
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE, "the audit of late_arrival cannot be changed"}
      .detail(fmt("Only runs write to \"{}\", and they only append.",
                  RelationGetRelationName(pg::trigger_data(call).tg_relation)))
      .hint("Correct the source and reconcile; the correction is audited too.");
}

}  // namespace late_arrival::audit
