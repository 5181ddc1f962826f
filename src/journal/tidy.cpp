#include "journal/tidy.hpp"

#include <algorithm>
#include <utility>

#include "catalog/locks.hpp"
#include "catalog/marts.hpp"
#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "pg/background.hpp"

namespace late_arrival::journal {
namespace {

// How many marks a source's consumers may leave unacknowledged before they are condensed.
// That parts a mark from its batch, so those that have one are counted apart.
constexpr std::int64_t kMaxOwedMarks = 2000;

bool requested = false;

// A run under way is about to acknowledge what it is owed; condensing would hand it over again.
bool is_running(TableId consumer) {
  if (!catalog::locks::try_acquire(catalog::locks::Purpose::mart, consumer)) return true;
  catalog::locks::release(catalog::locks::Purpose::mart, consumer);
  return false;
}

// Our own uncommitted marks stay, for a consumer that subscribes before we commit.
void fold_marks(TableId source, bool may_condense, const pg::HeldSnapshot& snapshot) {
  catalog::store::run_at(snapshot, R"(
      WITH reader AS MATERIALIZED (
        SELECT consumer_id, acknowledged + '{}' AS acknowledged
        FROM consumer
        WHERE consumer_id = ANY (ARRAY(SELECT consumer_id FROM subscription WHERE source_id = $1) || $1)
      ), owed AS MATERIALIZED (
        SELECT r.consumer_id AS reader_id, j.*
        FROM journal j
        JOIN reader r ON coalesce(j.consumer_id = r.consumer_id, r.consumer_id <> $1)
        WHERE j.source_id = $1 AND NOT is_own_transaction(j.xmin) AND NOT j.mark_id <@ r.acknowledged
      ), plan AS MATERIALIZED (
        SELECT $2 AND count(DISTINCT mark_id) FILTER (WHERE consumer_id IS NULL AND batch_id IS NULL) > $3
                 AS condense_bare,
               $2 AND count(DISTINCT mark_id) FILTER (WHERE consumer_id IS NULL AND batch_id IS NOT NULL) > $3
                 AS condense_all,
               coalesce(range_agg(int8range(mark_id, mark_id + 1)), '{}') AS owed_ids
        FROM owed
      ), removed AS (
        DELETE FROM journal j
        WHERE j.source_id = $1 AND NOT is_own_transaction(j.xmin)
          AND ((SELECT condense_all FROM plan) OR (SELECT condense_bare FROM plan) AND j.batch_id IS NULL
               OR NOT j.mark_id <@ (SELECT owed_ids FROM plan))
        RETURNING first_day, arrival_date, kind, row_count, batch_id
      ), noted AS (
        INSERT INTO tidied AS t SELECT $1, 1 WHERE EXISTS (TABLE removed)
        ON CONFLICT (source_id) DO UPDATE SET rounds = t.rounds + 1
      ), members AS (
        DELETE FROM member_change USING removed WHERE member_change.batch_id = removed.batch_id
      ), counted AS (
        INSERT INTO arrival AS a
        SELECT $1, first_day, arrival_date, kind, sum(row_count)
        FROM removed WHERE arrival_date IS NOT NULL
        GROUP BY first_day, arrival_date, kind
        ON CONFLICT (source_id, business_date, arrival_date, class)
        DO UPDATE SET row_count = a.row_count + excluded.row_count
      )
      INSERT INTO journal
      SELECT nextval('mark_id_seq'), $1, reader_id, first_day, last_day, sum(row_count),
             min(first_written_at), max(last_written_at), NULL, kind, written_by, via_id
      FROM owed, plan WHERE condense_all OR condense_bare AND batch_id IS NULL
      GROUP BY reader_id, first_day, last_day, kind, written_by, via_id)",
                         source, may_condense, kMaxOwedMarks);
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
      INSERT INTO capped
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

void at_transaction(XactEvent event, void* /*argument*/) {
  if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE)
    return;
  // Without a free worker slot, the next request or the next run does the work.
  if (std::exchange(requested, false)) {
    pg::start_background("late_arrival tidy", "late_arrival_tidy_main", MyDatabaseId);
  }
}

}  // namespace

void tidy(TableId source) {
  if (IsolationUsesXactSnapshot() ||
      !catalog::locks::try_acquire(catalog::locks::Purpose::tidy, source))
    return;

  // A consumer that subscribes after this snapshot starts from a later one, which sees every
  // change whose mark we can delete.
  if (!catalog::locks::try_acquire(catalog::locks::Purpose::subscribe, source)) return;
  const auto snapshot = pg::HeldSnapshot::latest();
  catalog::locks::release(catalog::locks::Purpose::subscribe, source);

  fold_marks(source, std::ranges::none_of(catalog::marts::readers_of(source), is_running),
             snapshot);
  expire_late_rows(source);
  cap_late_rows(source);
}

std::vector<TableId> untidy_sources() {
  return catalog::store::run(R"(
      SELECT table_id FROM known_table
      WHERE declared_name IS NOT NULL
        AND (EXISTS (SELECT FROM journal WHERE source_id = table_id OFFSET 0)
             OR EXISTS (SELECT FROM late_batch WHERE source_id = table_id OFFSET 0)))")
      .column<TableId>();
}

void request_tidying() { requested = true; }

void watch_for_tidying_requests() { RegisterXactCallback(at_transaction, nullptr); }

}  // namespace late_arrival::journal
