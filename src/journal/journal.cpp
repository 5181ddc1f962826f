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

pg::Instant stamp_in(const pg::Result& stamped) {
  if (stamped.empty()) {
    throw pg::Error{ERRCODE_T_R_SERIALIZATION_FAILURE,
                    "could not serialize access due to a concurrent set-up call"}
        .hint("Retry the transaction.");
  }
  return stamped.scalar<pg::Instant>();
}

}  // namespace

Writer::Writer() : table_{catalog::store::relation("journal")} {}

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

pg::Instant acknowledge(TableId consumer, const Backlog& backlog,
                        const pg::HeldSnapshot& snapshot) {
  const pg::Result stamped = catalog::store::run_at(snapshot, R"(
      UPDATE consumer
      SET acknowledged = (SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM unnest($2) id),
          last_run_at = greatest(clock_timestamp(), last_run_at + interval '1 microsecond'),
          failures = 0, retry_at = NULL, last_error = NULL
      WHERE consumer_id = $1
      RETURNING last_run_at)",
                                                    consumer, backlog.seen);
  return stamp_in(stamped);
}

pg::Instant stamp(TableId consumer, const pg::HeldSnapshot& snapshot) {
  return stamp_in(catalog::store::run_at(snapshot, R"(
      UPDATE consumer SET last_run_at = greatest(clock_timestamp(), last_run_at + interval '1 microsecond')
      WHERE consumer_id = $1 RETURNING last_run_at)",
                                         consumer));
}

void add_consumer(TableId consumer) {
  catalog::store::run(
      "INSERT INTO consumer (consumer_id) SELECT $1 "
      "WHERE NOT EXISTS (SELECT FROM consumer WHERE consumer_id = $1)",
      consumer);
}

SQL_FUNCTION(is_own_transaction) {
  return call.result(TransactionIdIsCurrentTransactionId(call.required<Oid>(0)));
}

}  // namespace late_arrival::journal
