#include "audit/chain.hpp"

#include <algorithm>

#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "pg/query.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::audit {
namespace {

constexpr std::array kLinkColumns{"mart_id",     "run_id",          "digest",
                                  "rows_digest", "baseline_digest", "rows_to_baseline"};

Link link_in(const pg::IndexScan& row) {
  return {row.get<RunId>(1), row.get<pg::Digest>(2), row.get<pg::Digest>(3), row.get<pg::Digest>(4),
          row.get<std::int64_t>(5)};
}

pg::Form stored_form(Oid type) {
  switch (type) {
    case INT4OID:
      return pg::Form::int4;
    case INT8OID:
      return pg::Form::int8;
    case BOOLOID:
      return pg::Form::boolean;
    case DATEOID:
      return pg::Form::date;
    case TIMESTAMPTZOID:
      return pg::Form::timestamptz;
    case TEXTOID:
      return pg::Form::text;
    default:
      return pg::Form::nested;
  }
}

}  // namespace

pg::Digest Parts::digest_after(const pg::Digest& previous) const {
  pg::Sha256 hash;
  for (const pg::Digest& part : {previous, run, rows, causes, adjustments, baseline})
    hash.add(part);
  return hash.finish();
}

void RowHasher::add(std::span<const pg::Value> row) {
  line_.cut_to(0);
  for (const pg::Value value : row) line_.add(stored_form(value.type), value);
  // A dump may be restored into a database of another encoding.
  const std::string_view line = pg::in_utf8(line_.text());
  if (order_ == Order::sorted) {
    lines_.emplace_back(line);
  } else {
    hash(line);
  }
}

void RowHasher::hash(std::string_view bytes) {
  if (!hash_) {
    const pg::ContextSwitch lasting{memory_};
    hash_.emplace();
  }
  hash_->add(bytes);
}

pg::Digest RowHasher::finish() {
  std::ranges::sort(lines_);
  for (const std::string& line : std::exchange(lines_, {})) hash(line);
  const pg::Digest digest = hash_ ? hash_->finish() : pg::Digest{};
  hash_.reset();
  return digest;
}

bool is_chained() {
  return catalog::installation::is_current() && catalog::installation::has_current_data();
}

std::optional<Link> head_of(TableId mart, const pg::HeldSnapshot& snapshot, RunId through) {
  pg::IndexScan row = catalog::store::scan("chain", "chain_pkey", kLinkColumns, snapshot);
  row.start({{0, BTEqualStrategyNumber, pg::to_value(mart)},
             {1, BTLessEqualStrategyNumber, pg::to_value(through)}});
  return row.previous() ? std::optional{link_in(row)} : std::nullopt;
}

std::map<RunId, Link> links_of(TableId mart, const pg::HeldSnapshot& snapshot) {
  std::map<RunId, Link> links;
  pg::IndexScan row = catalog::store::scan("chain", "chain_pkey", kLinkColumns, snapshot);
  for (row.start({{0, BTEqualStrategyNumber, pg::to_value(mart)}}); row.next();)
    links.emplace(row.get<RunId>(1), link_in(row));
  return links;
}

pg::Digest add_link(TableId mart, RunId run, const pg::Digest& previous, const Parts& parts,
                    std::int64_t rows_to_baseline) {
  const pg::Digest digest = parts.digest_after(previous);
  pg::TableWriter{catalog::store::relation("chain"), kLinkColumns}.add(
      mart, run, digest, parts.rows, parts.baseline, rows_to_baseline);
  return digest;
}

// Each statement gives the run's id, then the columns in the order in which they were hashed.
std::map<RunId, Parts> parts_of_runs(TableId mart, const pg::HeldSnapshot& snapshot) {
  std::map<RunId, Parts> parts;
  const auto read = [&](pg::Digest Parts::*part, catalog::store::Literal sql) {
    RowHasher hasher{part == &Parts::causes ? RowHasher::Order::sorted
                                            : RowHasher::Order::as_added};
    std::optional<RunId> current;
    const auto on_row = [&](TupleTableSlot& row) {
      const auto run = pg::get<RunId>(row, 0);
      if (current && current != run) parts[*current].*part = hasher.finish();
      current = run;
      const pg::RowValues values = pg::values_of(row);
      hasher.add(std::span{values}.subspan(1));
    };
    catalog::store::stream(snapshot, sql, on_row, mart);
    if (current) parts[*current].*part = hasher.finish();
  };
  read(&Parts::run, R"(
      SELECT run_id, run_id, mart_id, started_at, finished_at, run_by, reason, method, dates, inserted,
             updated, deleted, action, from_date, to_date, session_by, details
      FROM run WHERE mart_id = $1 ORDER BY 1)");
  read(&Parts::rows, R"(
      SELECT run_id, audit_id, run_id, recorded_at, mart_id, business_date, change, grain, before, after, impact
      FROM restatement WHERE mart_id = $1 ORDER BY 1, 2)");
  read(&Parts::causes, R"(
      SELECT run_id, run_id, mart_id, business_date, kind, source_id, written_by, row_count, rows_changed,
             was_published, is_restatement, impact
      FROM cause WHERE mart_id = $1 ORDER BY 1)");
  read(&Parts::adjustments, R"(
      SELECT run_id, audit_id, run_id, mart_id, business_date, post_on, grain, impact
      FROM adjustment WHERE mart_id = $1 ORDER BY 1, 2)");
  read(&Parts::baseline, R"(
      SELECT stored_by, mart_id, run_id, part, stored_by, columns, packed_rows
      FROM baseline WHERE mart_id = $1 ORDER BY stored_by, run_id, part)");
  return parts;
}

}  // namespace late_arrival::audit
