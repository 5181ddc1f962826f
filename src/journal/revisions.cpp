#include "journal/revisions.hpp"

#include <map>
#include <set>

#include "catalog/locks.hpp"
#include "catalog/store.hpp"
#include "journal/stored_marks.hpp"
#include "pg/table_cache.hpp"

namespace late_arrival::journal {
namespace {

// The arrival days for which this transaction has written entries, each with its deleted_rows()
// once that is known.  Without this, reloading n rows one by one would read n entries n times.
// Other days are not remembered, since another transaction may delete their rows at any time.
std::map<std::pair<TableId, Day>, std::optional<std::int64_t>> known_deleted;

pg::IndexScan scan_revisions(Snapshot snapshot = SnapshotSelf) {
  static constexpr std::array kColumns{"source_id", "arrived_on", "deleted_count"};
  return {catalog::store::relation("revision"), catalog::store::relation("revision_arrival_idx"),
          kColumns, snapshot};
}

bool has_revisions(TableId source, Snapshot snapshot = SnapshotSelf) {
  return scan_revisions(snapshot).find({{0, BTEqualStrategyNumber, pg::to_value(source)}});
}

// The sources of which this backend has found no entry, not even a deleted or uncommitted one.
//
// A writer that finds no entry of its source invalidates the table, which empties this set in every
// backend when it commits.  A writer that does find one need not.  That entry cannot be vacuumed
// away before the writer has added its own, so nobody can add the source to the set in between.
struct Unrevised {
  mutable std::set<TableId> sources;
};

std::shared_ptr<const Unrevised> unrevised() {
  static pg::TableCache<Unrevised> cache;
  pg::call(AcceptInvalidationMessages);
  return cache.get(catalog::store::relation("revision"),
                   [](Oid) { return std::optional{Unrevised{}}; });
}

// Tidying replaces entries, and a statement that ran beside it would miss the new ones.
bool lock_revisions(TableId source) {
  if (catalog::store::awaits_update() || !has_revisions(source)) return false;
  catalog::locks::acquire(catalog::locks::Purpose::tidy, source);
  return true;
}

}  // namespace

RevisionWriter::RevisionWriter(TableId source)
    : source_{source},
      batch_{next_id()},
      table_{catalog::store::relation("revision"),
             {"source_id", "business_date", "arrived_on", "revised_on", "row_count",
              "deleted_count", "measures", "amounts", "batch_id", "is_folded"}} {
  unrevised()->sources.erase(source);
  if (!has_revisions(source))
    pg::call(CacheInvalidateRelcacheByRelid, catalog::store::relation("revision"));
}

void RevisionWriter::append(RevisedDays days, std::int64_t rows, std::int64_t deleted,
                            const std::vector<std::string>& columns,
                            const std::vector<pg::Value>& amounts) {
  table_.add(source_, days.date, days.arrived, days.revised, rows, deleted, columns,
             pg::make_array(NUMERICOID, amounts), batch_, false);
  if (deleted == 0) return;
  if (std::optional<std::int64_t>& known = known_deleted[{source_, days.arrived}])
    *known += deleted;
}

bool may_have_revisions(TableId source) {
  const std::shared_ptr<const Unrevised> known = unrevised();
  if (known->sources.contains(source)) return false;
  if (has_revisions(source, SnapshotAny)) return true;
  known->sources.insert(source);
  return false;
}

std::int64_t deleted_rows(TableId source, Day arrived) {
  const auto known = known_deleted.find({source, arrived});
  if (known != known_deleted.end() && known->second) return *known->second;
  pg::IndexScan entry = scan_revisions();
  std::int64_t rows = 0;
  for (const StrategyNumber side : {BTLessStrategyNumber, BTGreaterStrategyNumber}) {
    entry.start({{0, BTEqualStrategyNumber, pg::to_value(source)},
                 {1, BTEqualStrategyNumber, pg::to_value(arrived)},
                 {2, side, pg::to_value(std::int64_t{0})}});
    while (entry.next()) rows += entry.get<std::int64_t>(2);
  }
  if (known != known_deleted.end()) known->second = rows;
  return rows;
}

void forget_deleted_rows() { known_deleted.clear(); }

void read_revisions(TableId source, const std::optional<std::string>& column,
                    const std::function<void(RevisedDays, std::int64_t, double)>& on_entry) {
  if (catalog::store::awaits_update()) return;
  for (const pg::Row& row : catalog::store::run_at(pg::HeldSnapshot::of_statement(), R"(
      SELECT business_date, arrived_on, revised_on, sum(row_count)::int8,
             coalesce(sum(amounts[array_position(measures, $2)]) FILTER (WHERE $2 IS NOT NULL), 0)::float8
      FROM (SELECT *, max(batch_id) FILTER (WHERE revised_on = 'infinity')
                        OVER (PARTITION BY business_date, arrived_on) AS voided_through
            FROM revision WHERE source_id = $1) entry
      WHERE batch_id > coalesce(voided_through, 0) GROUP BY 1, 2, 3)",
                                                   source, column)) {
    on_entry({row.get<Day>(0), row.get<Day>(1), row.get<Day>(2)}, row.get<std::int64_t>(3),
             row.get<double>(4));
  }
}

void fold_revisions(TableId source) {
  if (!has_revisions(source)) return;
  catalog::store::run(R"(
      WITH voided AS (
        SELECT business_date, arrived_on, max(batch_id) AS through
        FROM revision WHERE source_id = $1 AND NOT is_folded AND revised_on = 'infinity'
        GROUP BY 1, 2)
      DELETE FROM revision r USING voided v
      WHERE r.source_id = $1 AND r.arrived_on = v.arrived_on AND r.business_date = v.business_date
        AND r.batch_id <= v.through)",
                      source);
  catalog::store::run(R"(
      WITH fresh AS (
        SELECT DISTINCT business_date, arrived_on, revised_on
        FROM revision WHERE source_id = $1 AND NOT is_folded AND revised_on < 'infinity'),
      old AS (
        DELETE FROM revision
        WHERE source_id = $1 AND arrived_on = ANY (ARRAY(SELECT arrived_on FROM fresh))
          AND ((business_date, arrived_on, revised_on) IN (TABLE fresh)) IS TRUE
        RETURNING *),
      total AS (
        SELECT business_date, arrived_on, revised_on, sum(row_count) AS row_count,
               sum(deleted_count) AS deleted_count, NULL AS measure, 0 AS amount,
               max(batch_id) AS batch_id
        FROM old GROUP BY 1, 2, 3
        UNION ALL
        SELECT business_date, arrived_on, revised_on, 0, 0, measure, sum(amount), max(batch_id)
        FROM old, unnest(measures, amounts) AS part (measure, amount)
        WHERE measure IS NOT NULL GROUP BY 1, 2, 3, 6)
      INSERT INTO revision (source_id, business_date, arrived_on, revised_on, row_count,
                            deleted_count, measures, amounts, batch_id, is_folded)
      SELECT $1, business_date, arrived_on, revised_on, sum(row_count), sum(deleted_count),
             coalesce(array_agg(measure) FILTER (WHERE measure IS NOT NULL), '{}'),
             coalesce(array_agg(amount) FILTER (WHERE measure IS NOT NULL), '{}'),
             max(batch_id), true
      FROM total WHERE (row_count, deleted_count, amount) <> (0, 0, 0) GROUP BY 2, 3, 4)",
                      source);
}

void forget_revisions(TableId source) {
  forget_deleted_rows();
  if (lock_revisions(source))
    catalog::store::run("DELETE FROM revision WHERE source_id = $1", source);
}

// The next tidying removes the amounts that have no name.
void rename_revised_column(TableId source, const std::string& from,
                           const std::optional<std::string>& to) {
  if (!lock_revisions(source)) return;
  catalog::store::run(R"(
      UPDATE revision SET measures = array_replace(measures, $2, $3), is_folded = false
      WHERE source_id = $1 AND $2 = ANY (measures))",
                      source, from, to);
}

}  // namespace late_arrival::journal
