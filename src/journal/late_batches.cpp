#include "journal/late_batches.hpp"

#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "journal/journal.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::journal {
namespace {

constexpr std::size_t kLateRowsPerId = 16;
constexpr std::size_t kLateBytesPerId = 4096;

}  // namespace

void store_late_rows(TableId source, MarkId batch, std::int32_t rows, std::string_view columns,
                     std::string_view changes) {
  pg::TableWriter{
      catalog::store::relation("late_batch"),
      {"source_id", "batch_id", "processed_at", "written_by", "row_count", "columns", "changes"}}
      .add(source, batch, pg::clock_now(), pg::acting_role_name(), rows, columns, changes);
  hasten_tidying(std::max(rows / kLateRowsPerId, changes.size() / kLateBytesPerId));
}

// Batch ids grow roughly with time.  So this finds the first batch that is young enough, by index,
// and deletes all with lower ids.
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

// Applying the cap reads all of the source's batches.  So it is done only when the rows or bytes
// stored since the last time exceed half the cap.
void cap_late_rows(TableId source) {
  const pg::Result due = catalog::store::run(R"(
      INSERT INTO capped (source_id, batch_id)
      SELECT $1, max(batch_id) FROM late_batch
      WHERE source_id = $1 AND batch_id > coalesce((SELECT batch_id FROM capped WHERE source_id = $1), 0)
      HAVING sum(row_count) > $2 / 2 OR sum(pg_column_size(changes)) > $3 / 2
      ON CONFLICT (source_id) DO UPDATE SET batch_id = excluded.batch_id)",
                                             source, catalog::settings::max_late_rows,
                                             catalog::settings::max_copy_bytes());
  if (due.processed() == 0) return;
  catalog::store::run(R"(
      DELETE FROM late_batch WHERE ctid = ANY (ARRAY(
        SELECT address
        FROM (SELECT ctid AS address,
                     sum(row_count) OVER newer AS newer_rows,
                     sum(pg_column_size(changes)) OVER newer AS newer_bytes
              FROM late_batch WHERE source_id = $1
              WINDOW newer AS (ORDER BY batch_id DESC ROWS UNBOUNDED PRECEDING)) b
        WHERE newer_rows > $2 OR newer_bytes > $3)))",
                      source, catalog::settings::max_late_rows,
                      catalog::settings::max_copy_bytes());
}

}  // namespace late_arrival::journal
