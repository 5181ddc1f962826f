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

// Those that hold the table's rows.
std::vector<Oid> stored_parts_of(Oid table) {
  std::vector<Oid> parts = with_descendants(table);
  std::erase_if(parts, [](Oid part) { return call(get_rel_relkind, part) != RELKIND_RELATION; });
  return parts;
}

}  // namespace

double estimated_rows(Oid table) {
  double all = 0;
  for (const Oid part : stored_parts_of(table)) {
    BlockNumber pages = 0;
    double rows = 0;
    double visible = 0;
    call(estimate_rel_size, OpenTable{part, NoLock}.get(), nullptr, &pages, &rows, &visible);
    all += rows;
  }
  return std::max(all, 1.0);
}

double estimated_values(Oid table, Node* expression) {
  const Var* column = NODE_AS(Var, without_relabelling(expression));
  const bool has_parts = call(get_rel_relkind, table) == RELKIND_PARTITIONED_TABLE;
  // Below 0 it is a share of the rows.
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
