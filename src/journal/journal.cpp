#include "journal/journal.hpp"

#include <map>

#include "catalog/store.hpp"

namespace late_arrival::journal {

void touch(TableId source, const DateSet& dates, ChangeKind kind, std::optional<TableId> consumer) {
  const pg::Instant now = pg::clock_now();
  Writer{}.append({source, consumer, kind, {}, {}, 0, now, now, pg::acting_role_name()}, dates);
}

Backlog read(TableId consumer, const pg::HeldSnapshot& snapshot) {
  const catalog::consumers::Position position = catalog::consumers::position_of(consumer, snapshot);
  Backlog backlog;
  std::map<decltype(Mark{}.likeness()), Mark> pending;
  const auto add = [&](StoredMark& stored) {
    Mark& mark = stored.mark;
    const Debt debt = stored.debt_of(position);
    if (debt == Debt::none) return;
    // Above READ COMMITTED the snapshot was taken before this transaction's own DDL and touches, so
    // it may miss the rows that their marks stand for.  The run processes such marks but does not
    // acknowledge them, so a later transaction processes them again.
    const bool outruns_snapshot =
        IsolationUsesXactSnapshot() && stored.is_own && mark.rows == 0 && !mark.copied_columns;
    if (!outruns_snapshot) backlog.seen.push_back(stored.id);
    if (debt == Debt::settled) {
      ++backlog.settled;
      return;
    }

    if (debt == Debt::owed_in_part) mark.copied_columns.reset();
    mark.arrival.reset();
    backlog.copied_bytes += stored.size;
    backlog.was_redefined_elsewhere |= mark.kind == ChangeKind::definition && !stored.is_own;
    if (const auto [like, is_new] = pending.try_emplace(mark.likeness(), mark); !is_new)
      like->second.absorb(mark);
  };
  for (const TableId table : catalog::consumers::subscriptions_of(consumer, snapshot))
    for_each_mark(table, snapshot, add);
  for_each_mark(consumer, snapshot, add);
  for (auto& [likeness, mark] : pending) backlog.pending.push_back(std::move(mark));
  return backlog;
}

std::map<TableId, pg::Instant> oldest_pending() {
  const auto snapshot = pg::HeldSnapshot::latest();
  std::map<TableId, pg::Instant> oldest;
  for (const TableId table : untidy_sources()) {
    const auto consumers = catalog::consumers::positions_on(table, snapshot);
    std::vector<std::optional<pg::Instant>> times(consumers.size());
    for_each_mark(table, snapshot, [&](const StoredMark& stored) {
      const pg::Instant written = stored.mark.first_written_at;
      for (std::size_t i = 0; i < consumers.size(); ++i) {
        if ((!times[i] || written < times[i]) && stored.debt_of(consumers[i]) >= Debt::owed)
          times[i] = written;
      }
    });
    for (std::size_t i = 0; i < consumers.size(); ++i) {
      const std::optional<pg::Instant> time = times[i];
      if (!time) continue;
      pg::Instant& known = oldest.try_emplace(consumers[i].id, *time).first->second;
      known = std::min(known, *time);
    }
  }
  return oldest;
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

std::vector<TableId> untidy_sources() {
  return catalog::store::run(R"(
      SELECT table_id FROM known_table
      WHERE declared_name IS NOT NULL
        AND (EXISTS (SELECT FROM journal WHERE source_id = table_id OFFSET 0)
             OR EXISTS (SELECT FROM late_batch WHERE source_id = table_id OFFSET 0)))")
      .column<TableId>();
}

bool has_arrivals(TableId source) {
  return !catalog::store::run("SELECT FROM all_arrivals WHERE source_id = $1 LIMIT 1", source)
              .empty();
}

bool has_backfill(TableId source) {
  return !catalog::store::run(
              "SELECT FROM all_arrivals WHERE source_id = $1 AND class = 'backfill' LIMIT 1",
              source)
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
