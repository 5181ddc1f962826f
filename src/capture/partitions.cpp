#include "capture/partitions.hpp"

#include <algorithm>
#include <map>

#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/stratnum.h"
#include "catalog/namespace.h"
#include "utils/partcache.h"
#include "utils/typcache.h"
}

namespace late_arrival::capture {
namespace {

// Narrows the range if the condition compares the business date with a constant.
void narrow(DayRange& range, const OpExpr& condition, Classifier& classifier) {
  if (list_length(condition.args) != 2) return;
  const Var* column = NODE_AS(Var, pg::without_relabelling(pg::as_node(linitial(condition.args))));
  const Const* bound =
      NODE_AS(Const, pg::without_relabelling(pg::as_node(lsecond(condition.args))));
  if (column == nullptr || bound == nullptr || column->varattno != classifier.business.number ||
      pg::date_type_of(bound->consttype) != pg::date_type_of(column->vartype)) {
    return;
  }
  const BusinessDate day = classifier.date_of({bound->constvalue, bound->constisnull});
  if (!day) return;

  const Oid family =
      pg::call(lookup_type_cache, bound->consttype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
  const int strategy = pg::call(get_op_opfamily_strategy, condition.opno, family);
  if (strategy >= BTEqualStrategyNumber) range.first = std::max(range.first, *day);
  if (strategy == BTLessStrategyNumber) {
    // The bound is exclusive, so the last day is that of the value just below it.  For a timestamp
    // that may be the bound's own day.  For an integer key it is often no date, as with 20240300.
    const BusinessDate below = classifier.date_of({bound->constvalue - 1, false});
    range.last = std::min(range.last, below.value_or(*day - 1));
  } else if (strategy == BTLessEqualStrategyNumber || strategy == BTEqualStrategyNumber) {
    range.last = std::min(range.last, *day);
  }
}

}  // namespace

DateSet dates_within_bounds(const pg::OpenTable& table, Classifier classifier) {
  DayRange range = kAllDays;
  for (Node* condition : pg::items_of<Node>(pg::call(RelationGetPartitionQual, table.get()))) {
    if (const OpExpr* comparison = NODE_AS(OpExpr, condition))
      narrow(range, *comparison, classifier);
  }
  if (pg::has_zone(classifier.business.type) && classifier.zone.traits().changes_across_midnight) {
    range = {range.first - 1, range.last + 1};
  }

  DateSet dates{range};
  if (!is_finite(range.first) || !is_finite(range.last) || pg::is_key(classifier.business.type)) {
    dates.add(std::nullopt);
  }
  return dates;
}

std::vector<StoredPartition> stored_partitions(TableId root) {
  std::vector<StoredPartition> partitions;
  for (const pg::Row& row : catalog::store::run(R"(
      SELECT p.partition_id, t.table_oid, p.first_day, p.last_day, p.has_undated
      FROM partition p JOIN located_table t ON t.table_id = p.partition_id
      WHERE p.root_id = $1)",
                                                root)) {
    DateSet dates{DayRange{row.get<Day>(2), row.get<Day>(3)}};
    if (row.get<bool>(4)) dates.add(std::nullopt);
    partitions.push_back({row.get<TableId>(0), row.optional<Oid>(1).value_or(InvalidOid), dates});
  }
  return partitions;
}

// With thousands of partitions, a statement that joins the catalogs would take much longer.
bool are_stored_partitions(TableId root, const std::vector<Oid>& tables) {
  std::multimap<std::string, Oid> schemas_by_name;
  for (const Oid table : tables) {
    const char* name = pg::call(get_rel_name, table);
    if (name == nullptr) return false;
    schemas_by_name.emplace(name, pg::call(get_rel_namespace, table));
  }

  const auto snapshot = pg::HeldSnapshot::latest();
  pg::IndexScan listed = catalog::store::scan("partition", "partition_pkey",
                                              std::array{"root_id", "partition_id"}, snapshot);
  pg::IndexScan known = catalog::store::scan(
      "known_table", "known_table_pkey",
      std::array{"table_id", "schema_name", "table_name", "dropped"}, snapshot);
  for (listed.start({{0, BTEqualStrategyNumber, pg::to_value(root)}}); listed.next();) {
    if (!known.find({{0, BTEqualStrategyNumber, listed.get<pg::Value>(1)}}) || known.get<bool>(3))
      return false;
    const Oid schema = pg::call(get_namespace_oid, known.get<std::string>(1).c_str(), true);
    const auto [first, last] = schemas_by_name.equal_range(known.get<std::string>(2));
    const auto same =
        std::find_if(first, last, [&](const auto& it) { return it.second == schema; });
    if (same == last) return false;
    schemas_by_name.erase(same);
  }
  return schemas_by_name.empty();
}

void store_partition(TableId root, Oid table, const DateSet& dates) {
  const std::vector<DayRange> ranges = dates.covering_ranges(1);
  const DayRange days = ranges.empty() ? DayRange{kOpenEnd, kOpenStart} : ranges.front();
  catalog::store::run(R"(
      INSERT INTO partition (root_id, partition_id, first_day, last_day, has_undated)
      VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING)",
                      root, catalog::tables::enrol_partition(table), days.first, days.last,
                      dates.has_undated());
}

void forget_partition(TableId root, TableId partition) {
  catalog::store::run("DELETE FROM partition WHERE root_id = $1 AND partition_id = $2", root,
                      partition);
  catalog::tables::forget_partition(partition);
}

std::vector<TableId> roots_of(TableId partition) {
  return catalog::store::run("SELECT root_id FROM partition WHERE partition_id = $1", partition)
      .column<TableId>();
}

}  // namespace late_arrival::capture
