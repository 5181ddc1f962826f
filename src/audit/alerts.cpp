#include "audit/alerts.hpp"

#include "catalog/consumers.hpp"
#include "catalog/store.hpp"

namespace late_arrival::audit {

// Any role may listen, so the notification says only where to look.
void raise(const Alert& alert) {
  catalog::store::run(R"(
      WITH raised AS (
        INSERT INTO alert (kind, table_id, business_date, row_count, message)
        VALUES ($1, $2, $3, $4, $5) RETURNING alert_id
      )
      SELECT pg_notify('late_arrival', jsonb_build_object(
        'alert_id', alert_id, 'kind', $1, 'relation', format('%I.%I', schema_name, table_name))::text)
      FROM raised, known_table WHERE table_id = $2)",
                      alert.kind, alert.table, alert.date, alert.rows, alert.message);
}

void raise_once(const Alert& alert) {
  const auto last_run =
      catalog::consumers::position_of(alert.table, pg::HeldSnapshot::latest()).last_run_at;
  raise_once_since(alert, last_run.value_or(pg::Instant{DT_NOEND}));
}

void raise_once_since(const Alert& alert, pg::Instant since) {
  const pg::Result earlier = catalog::store::run(
      "SELECT FROM alert WHERE table_id = $1 AND kind = $2 AND raised_at >= $3 LIMIT 1",
      alert.table, alert.kind, since);
  if (earlier.empty()) raise(alert);
}

bool was_raised_on_date(const Alert& alert, pg::Instant since) {
  return !catalog::store::run(R"(
      SELECT FROM alert
      WHERE table_id = $1 AND kind = $2 AND raised_at >= $3 AND business_date = $4 LIMIT 1)",
                              alert.table, alert.kind, since, alert.date)
              .empty();
}

}  // namespace late_arrival::audit
