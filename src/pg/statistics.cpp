#include "pg/statistics.hpp"

#include <algorithm>

#include "pg/nodes.hpp"
#include "pg/table.hpp"

extern "C" {
#include "access/genam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_statistic.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace late_arrival::pg {
namespace {

bool begins_with(Oid oid, Node* expression) {
  Relation index = index_open(oid, AccessShareLock);
  const Oid method = index->rd_rel->relam;
  const AttrNumber first = index->rd_index->indkey.values[0];
  bool fits = index->rd_index->indisvalid && RelationGetIndexPredicate(index) == NIL &&
              (method == BTREE_AM_OID || method == HASH_AM_OID);
  if (first != InvalidAttrNumber) {
    fits &= IsA(expression, Var) && castNode(Var, expression)->varattno == first;
  } else {
    fits &= equal(linitial(RelationGetIndexExpressions(index)),
                  eval_const_expressions(nullptr, expression));
  }
  index_close(index, AccessShareLock);
  return fits;
}

// The rows in one table or partition, or nothing if another transaction has it locked.  We release
// our lock at once, because the run may never read this partition.
std::optional<double> rows_in_part(Oid part) {
  if (!call(ConditionalLockRelationOid, part, AccessShareLock)) return std::nullopt;
  const char kind = call(get_rel_relkind, part);
  double rows = 0;
  if (kind == RELKIND_RELATION) {
    BlockNumber pages = 0;
    double visible = 0;
    call(estimate_rel_size, OpenTable{part, NoLock}.get(), nullptr, &pages, &rows, &visible);
  } else if (kind == RELKIND_PARTITIONED_TABLE) {
    rows = estimated_rows(part);
  }
  unlock_table(part, AccessShareLock);
  return rows;
}

}  // namespace

// For a table with many partitions, this extrapolates from an evenly spread sample of them.
double estimated_rows(Oid table) {
  constexpr int kSample = 32;
  const OpenTable open{table, AccessShareLock};
  if (open.form().relkind != RELKIND_PARTITIONED_TABLE)
    return std::max(rows_in_part(table).value_or(0), 1.0);

  const PartitionDescData* described = call(RelationGetPartitionDesc, open.get(), true);
  const int parts = described->nparts;
  std::vector<Oid> sample(std::min(parts, kSample));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = described->oids[(2 * i + 1) * parts / (2 * sample.size())];
  double rows = 0;
  int counted = 0;
  for (const Oid part : sample) {
    const std::optional<double> in_part = rows_in_part(part);
    rows += in_part.value_or(0);
    counted += in_part ? 1 : 0;
  }
  // A sample may miss the few partitions that are full.  ANALYZE of the whole table does not.
  const double analysed = counted < parts ? open.form().reltuples : 0;
  return std::max({rows * parts / std::max(counted, 1), analysed, 1.0});
}

double estimated_values(Oid table, Node* expression) {
  const Var* column = NODE_AS(Var, without_relabelling(expression));
  const bool has_parts = is_partitioned(table);
  // As in pg_statistic, 0 is unknown, and a negative number is a share of the rows.
  const double values = call([&]() -> double {
    if (column == nullptr) return 0;
    HeapTuple entry = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
                                      Int16GetDatum(column->varattno), BoolGetDatum(has_parts));
    if (entry == nullptr) return 0;
    const double found = reinterpret_cast<Form_pg_statistic>(GETSTRUCT(entry))->stadistinct;
    ReleaseSysCache(entry);
    return found;
  });
  if (values == 0) return DEFAULT_NUM_DISTINCT;
  return std::max(1.0, values > 0 ? values : -values * estimated_rows(table));
}

bool has_index_on(Oid table, Node* expression) {
  const OpenTable open{table, AccessShareLock};
  return std::ranges::any_of(oids_of(call(RelationGetIndexList, open.get())), [&](Oid index) {
    return call(begins_with, index, without_relabelling(expression));
  });
}

}  // namespace late_arrival::pg
