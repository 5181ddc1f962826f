#include "journal/journal.hpp"

#include "catalog/store.hpp"
#include "journal/tidy.hpp"
#include "shmem/touched_set.hpp"

extern "C" {
#include "commands/sequence.h"
}

namespace late_arrival::journal {
namespace {

constexpr std::int64_t kIdsBetweenTidying = 8192;
constexpr std::int32_t kLateRowsPerId = 16;

// How many marks a source's consumers may leave unacknowledged before they are condensed.
// That parts a mark from its batch, so those that have one are counted apart.
constexpr std::int64_t kMaxOwedMarks = 2000;

Mark mark_from(const pg::Row& row) {
  Mark mark;
  mark.source = row.get<TableId>(0);
  mark.consumer = row.optional<TableId>(1);
  mark.kind = change_kind_named(row.get<std::string>(2)).value_or(ChangeKind::touch);
  if (const auto first = row.optional<Day>(3)) mark.days = DayRange{*first, row.get<Day>(4)};
  mark.rows = row.get<std::int64_t>(5);
  mark.first_written_at = row.get<pg::Instant>(6);
  mark.last_written_at = row.get<pg::Instant>(7);
  mark.written_by = row.get<std::string>(8);
  mark.via = row.optional<TableId>(9);
  mark.batches = row.get<std::vector<MarkId>>(10);
  return mark;
}

}  // namespace

Writer::Writer()
    : table_{catalog::store::relation("journal"),
             {"mark_id", "source_id", "consumer_id", "first_day", "last_day", "row_count",
              "first_written_at", "last_written_at", "arrival_date", "kind", "written_by", "via_id",
              "batch_id"}} {}

void Writer::append(const Mark& mark) {
  const BusinessDate first = mark.days ? BusinessDate{mark.days->first} : std::nullopt;
  const BusinessDate last = mark.days ? BusinessDate{mark.days->last} : std::nullopt;
  table_.add(next_id(), mark.source, mark.consumer, first, last, mark.rows, mark.first_written_at,
             mark.last_written_at, mark.arrival, name_of(mark.kind), mark.written_by, mark.via,
             mark.batches.empty() ? std::nullopt : std::optional{mark.batches.front()});
  if (mark.consumer != kNobody) {
    shmem::note_touched(mark.source, first == last ? first : std::nullopt, mark.rows);
  }
}

void Writer::append(Mark mark, const DateSet& dates) {
  for (const DayRange range : dates.ranges()) {
    mark.days = range;
    append(mark);
    mark.rows = 0;
  }
  mark.days.reset();
  if (dates.has_undated() && !dates.has_all_days()) append(mark);
}

void touch(TableId source, const DateSet& dates, ChangeKind kind, std::optional<TableId> consumer) {
  const pg::Instant now = pg::clock_now();
  Writer{}.append({source, consumer, kind, {}, {}, 0, now, now, pg::acting_role_name()}, dates);
}

MarkId next_id() {
  const std::int64_t id =
      pg::call(nextval_internal, catalog::store::relation("mark_id_seq"), false);
  if (id % kIdsBetweenTidying == 0) request_tidying();
  return MarkId{id};
}

void count_late_rows(std::int32_t rows) {
  for (; rows >= kLateRowsPerId; rows -= kLateRowsPerId) next_id();
}

Backlog read(TableId consumer, const pg::HeldSnapshot& snapshot) {
  // Above READ COMMITTED the snapshot is older than this transaction's own DDL and touches, so it
  // may miss the rows that they stand for.  Those marks are worked on, and stay pending.
  const pg::Result rows = catalog::store::run_at(snapshot, R"(
      WITH progress AS MATERIALIZED (
        SELECT acknowledged + '{}' AS acknowledged FROM consumer WHERE consumer_id = $1
      ), visible AS MATERIALIZED (
        SELECT j.*, j.mark_id <@ (SELECT acknowledged FROM progress) AS done,
               $2 AND j.row_count = 0 AND is_own_transaction(j.xmin) AS outruns_snapshot
        FROM journal j
        WHERE j.source_id = ANY (ARRAY(SELECT source_id FROM subscription WHERE consumer_id = $1) || $1)
          AND coalesce(j.consumer_id = $1, j.source_id <> $1)
      )
      SELECT source_id, consumer_id, kind, first_day, last_day, sum(row_count)::bigint,
             min(first_written_at), max(last_written_at), written_by, via_id,
             CASE WHEN every(batch_id IS NOT NULL) THEN array_agg(DISTINCT batch_id) END
      FROM visible WHERE done IS NOT TRUE
      GROUP BY source_id, consumer_id, kind, first_day, last_day, written_by, via_id
      UNION ALL
      SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, array_agg(mark_id)
      FROM visible WHERE NOT outruns_snapshot)",
                                                 consumer, IsolationUsesXactSnapshot());
  Backlog backlog;
  for (const pg::Row& row : rows) {
    if (row.optional<TableId>(0)) {
      backlog.pending.push_back(mark_from(row));
    } else {
      backlog.seen = row.get<std::vector<MarkId>>(10);
    }
  }
  return backlog;
}

std::vector<MarkId> touches_of(TableId source, const pg::HeldSnapshot& snapshot) {
  return catalog::store::run_at(snapshot, R"(
      SELECT mark_id FROM journal
      WHERE source_id = $1 AND kind IN ('touch', 'partition_removed') ORDER BY 1)",
                                source)
      .column<MarkId>();
}

std::vector<MarkId> touches_before_transaction() {
  return catalog::store::run(R"(
      SELECT mark_id FROM journal
      WHERE source_id = ANY (ARRAY(SELECT source_id FROM source WHERE overlap IS NOT NULL))
        AND kind IN ('touch', 'partition_removed') AND last_written_at < now())")
      .column<MarkId>();
}

// Our own uncommitted marks stay, for a consumer that subscribes before we commit.
std::vector<MarkId> fold_marks(TableId source, bool may_condense,
                               const pg::HeldSnapshot& snapshot) {
  return catalog::store::run_at(snapshot, R"(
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
        INSERT INTO tidied AS t (source_id, rounds) SELECT $1, 1 WHERE EXISTS (TABLE removed)
        ON CONFLICT (source_id) DO UPDATE SET rounds = t.rounds + 1
      ), counted AS (
        INSERT INTO arrival AS a (source_id, business_date, arrival_date, class, row_count)
        SELECT $1, first_day, arrival_date, kind, sum(row_count)
        FROM removed WHERE arrival_date IS NOT NULL
        GROUP BY first_day, arrival_date, kind
        ON CONFLICT (source_id, business_date, arrival_date, class)
        DO UPDATE SET row_count = a.row_count + excluded.row_count
      ), condensed AS (
        INSERT INTO journal (mark_id, source_id, consumer_id, first_day, last_day, row_count,
                             first_written_at, last_written_at, kind, written_by, via_id)
        SELECT nextval('mark_id_seq'), $1, reader_id, first_day, last_day, sum(row_count),
               min(first_written_at), max(last_written_at), kind, written_by, via_id
        FROM owed, plan WHERE condense_all OR condense_bare AND batch_id IS NULL
        GROUP BY reader_id, first_day, last_day, kind, written_by, via_id
      )
      SELECT array_agg(batch_id) FROM removed WHERE kind = 'dimension' AND batch_id IS NOT NULL)",
                                source, may_condense, kMaxOwedMarks)
      .scalar<std::vector<MarkId>>();
}

std::vector<TableId> untidy_sources() {
  return catalog::store::run(R"(
      SELECT table_id FROM known_table
      WHERE declared_name IS NOT NULL
        AND (EXISTS (SELECT FROM journal WHERE source_id = table_id OFFSET 0)
             OR EXISTS (SELECT FROM late_batch WHERE source_id = table_id OFFSET 0)))")
      .column<TableId>();
}

bool has_lost_marks_since(TableId source, const pg::HeldSnapshot& snapshot) {
  constexpr catalog::store::Literal kRounds =
      "SELECT coalesce(max(rounds), 0) FROM tidied WHERE source_id = $1";
  return catalog::store::run_at(snapshot, kRounds, source).scalar<std::int64_t>() !=
         catalog::store::run(kRounds, source).scalar<std::int64_t>();
}

bool has_arrivals(TableId source) {
  return !catalog::store::run("SELECT FROM all_arrivals WHERE source_id = $1 LIMIT 1", source)
              .empty();
}

std::int64_t own_late_rows_since(TableId source, MarkId mark) {
  return catalog::store::run(R"(
      SELECT coalesce(sum(row_count), 0)::bigint FROM journal
      WHERE source_id = $1 AND mark_id > $2 AND kind = 'late' AND is_own_transaction(xmin))",
                             source, mark)
      .scalar<std::int64_t>();
}

SQL_FUNCTION(is_own_transaction) {
  return call.result(TransactionIdIsCurrentTransactionId(call.required<Oid>(0)));
}

}  // namespace late_arrival::journal
