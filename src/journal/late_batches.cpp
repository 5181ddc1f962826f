#include "journal/late_batches.hpp"

#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "journal/journal.hpp"
#include "pg/appender.hpp"

namespace late_arrival::journal {

void store_late_rows(TableId source, MarkId batch, std::int32_t rows, std::string_view columns,
                     std::string_view changes) {
  pg::Appender{
      catalog::store::relation("late_batch"),
      {"source_id", "batch_id", "processed_at", "written_by", "row_count", "columns", "changes"}}
      .add(source, batch, pg::clock_now(), pg::acting_role_name(), rows, columns, changes);
  count_late_rows(rows);
}

// Version 0.1.0 wrote format 1 without its tag.
void read_late_rows(TableId source, const std::vector<MarkId>& batches, const std::string& columns,
                    const pg::HeldSnapshot& snapshot, const pg::RowHandler& on_part) {
  catalog::store::stream_at(snapshot, R"(
      SELECT changes
      FROM unnest($2) AS wanted(id),
      LATERAL (SELECT * FROM late_batch WHERE source_id = $1 AND batch_id = id OFFSET 0) b
      WHERE $3 IN (columns, 'format 1: ' || columns))",
                            on_part, source, batches, columns);
}

// Ids follow time closely enough to cut at one, and the index finds it.
void expire_late_rows(TableId source) {
  catalog::store::run(R"(
      DELETE FROM late_batch
      WHERE source_id = $1 AND batch_id < coalesce(
        (SELECT batch_id FROM late_batch
         WHERE source_id = $1 AND processed_at >= clock_timestamp() - make_interval(mins => $2)
         ORDER BY batch_id LIMIT 1),
        (SELECT max(batch_id) + 1 FROM late_batch WHERE source_id = $1)))",
                      source, catalog::settings::late_rows_retention_minutes);
}

// This reads all that are kept, so it waits until half as many again have come.
void cap_late_rows(TableId source) {
  const pg::Result due = catalog::store::run(R"(
      INSERT INTO capped (source_id, batch_id)
      SELECT $1, max(batch_id) FROM late_batch
      WHERE source_id = $1 AND batch_id > coalesce((SELECT batch_id FROM capped WHERE source_id = $1), 0)
      HAVING sum(row_count) > $2 / 2
      ON CONFLICT (source_id) DO UPDATE SET batch_id = excluded.batch_id)",
                                             source, catalog::settings::max_late_rows);
  if (due.processed() == 0) return;
  catalog::store::run(R"(
      DELETE FROM late_batch WHERE ctid = ANY (ARRAY(
        SELECT address
        FROM (SELECT ctid AS address,
                     sum(row_count) OVER (ORDER BY batch_id DESC ROWS UNBOUNDED PRECEDING) AS newer_rows
              FROM late_batch WHERE source_id = $1) b
        WHERE newer_rows > $2)))",
                      source, catalog::settings::max_late_rows);
}

}  // namespace late_arrival::journal
