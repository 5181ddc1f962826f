#include "analysis/key_joins.hpp"

#include <optional>

#include "analysis/joins.hpp"
#include "analysis/linearity.hpp"
#include "pg/nodes.hpp"
#include "pg/table.hpp"

extern "C" {
#include "access/sysattr.h"
#include "parser/parse_relation.h"
}

namespace late_arrival::analysis {
namespace {

// The table column that an expression passes on unchanged.
std::optional<std::pair<TableReference, AttrNumber>> column_behind(Query* query, Node* expression,
                                                                   bool row_by_row) {
  for (;;) {
    while (const auto* relabel = NODE_AS(RelabelType, expression))
      expression = pg::as_node(relabel->arg);
    const Var* column = NODE_AS(Var, expression);
    if (column == nullptr || column->varlevelsup != 0 || column->varattno <= 0) return std::nullopt;
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    if (entry->rtekind == RTE_RELATION)
      return {{{query, column->varno, entry->relid}, column->varattno}};
    if (entry->rtekind != RTE_SUBQUERY || entry->subquery->setOperations != nullptr)
      return std::nullopt;

    query = entry->subquery;
    if (row_by_row && !is_row_by_row(*query)) return std::nullopt;
    const TargetEntry* target = pg::call(get_tle_by_resno, query->targetList, column->varattno);
    if (target == nullptr) return std::nullopt;
    expression = pg::in_base_terms(query, target->expr);
  }
}

}  // namespace

std::vector<KeyJoin> key_joins_of(Query* query) {
  std::vector<KeyJoin> joins;
  for (Node* node : pg::all_nodes(query)) {
    Query* level = NODE_AS(Query, node);
    if (level == nullptr || level->jointree == nullptr) continue;
    for (const auto [known, other] : key_equalities(level)) {
      const auto key = column_behind(level, other, true);
      const auto reference = column_behind(level, known, false);
      if (key && reference)
        joins.push_back({key->first, key->second, reference->first, reference->second});
    }
  }
  return joins;
}

// The parser has listed them, to check the privileges.
bool reads_column(const TableReference& scan, AttrNumber column) {
  RangeTblEntry* entry = rt_fetch(scan.entry, scan.query->rtable);
#if PG_VERSION_NUM >= 160000
  const Bitmapset* read =
      pg::call(getRTEPermissionInfo, scan.query->rteperminfos, entry)->selectedCols;
#else
  const Bitmapset* read = entry->selectedCols;
#endif
  return bms_is_member(column - FirstLowInvalidHeapAttributeNumber, read) ||
         bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, read);
}

bool reads_virtual_column(const TableReference& scan) {
  return std::ranges::any_of(pg::OpenTable{scan.table, AccessShareLock}.columns(),
                             [&](const pg::TableColumn& column) {
                               return column.is_virtual && reads_column(scan, column.number);
                             });
}

}  // namespace late_arrival::analysis
