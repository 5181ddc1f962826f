#include "analysis/linearity.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::analysis {
namespace {

bool holds(const RangeTblEntry* entry, const RangeTblEntry* target) {
  return entry == target || (entry->rtekind == RTE_SUBQUERY &&
                             std::ranges::count(pg::all_entries(entry->subquery), target,
                                                &std::pair<RangeTblEntry*, int>::first) > 0);
}

// Descends towards the target through linear levels only, and says whether it got there.  The other
// branches of each UNION ALL on the way are added to `aside`.
bool leads_to(Query* level, const RangeTblEntry* target, std::vector<RangeTblEntry*>& aside) {
  for (;;) {
    const std::vector<RangeTblEntry*> entries = kept_entries(level);
    const auto next = std::ranges::find_if(
        entries, [&](const RangeTblEntry* entry) { return holds(entry, target); });
    if (next == entries.end()) return false;
    if (level->setOperations != nullptr) {
      std::ranges::copy_if(entries, std::back_inserter(aside), [&](const RangeTblEntry* other) {
        return other != *next && other->rtekind == RTE_SUBQUERY;
      });
    }
    if (*next == target) return true;
    level = (*next)->subquery;
    if (!treats_rows_apart(level)) return false;
  }
}

// SELECT NULL, NULL, ... WHERE false, with the branch's columns.
Query* without_rows(const Query* branch) {
  const std::vector<TargetEntry*> outputs = pg::outputs_of(branch);
  return pg::call([&] {
    Query* empty = makeNode(Query);
    empty->commandType = CMD_SELECT;
    empty->jointree = makeFromExpr(NIL, makeBoolConst(false, false));
    for (const TargetEntry* output : outputs) {
      const Node* value = pg::as_node(output->expr);
      Const* null = makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
      empty->targetList = lappend(
          empty->targetList, makeTargetEntry(&null->xpr, output->resno, output->resname, false));
    }
    return empty;
  });
}

}  // namespace

bool is_row_by_row(const Query& query) {
  return !query.hasAggs && !query.hasWindowFuncs && query.groupClause == NIL &&
         query.groupingSets == NIL && query.havingQual == nullptr && query.distinctClause == NIL &&
         query.limitCount == nullptr && query.limitOffset == nullptr;
}

bool is_union_all(Node* operation) {
  return std::ranges::all_of(pg::all_nodes(operation), [](const Node* node) {
    const auto* both = NODE_AS(SetOperationStmt, node);
    return both == nullptr || (both->op == SETOP_UNION && both->all);
  });
}

bool treats_rows_apart(const Query* level) {
  return is_row_by_row(*level) && is_union_all(level->setOperations);
}

std::vector<RangeTblEntry*> kept_entries(Query* level) {
  if (level->setOperations != nullptr) return pg::items_of<RangeTblEntry>(level->rtable);
  std::vector<RangeTblEntry*> entries;
  for (const int index : entries_in_from_clause(level)) {
    if (!is_nullable(pg::as_node(level->jointree), index))
      entries.push_back(rt_fetch(index, level->rtable));
  }
  return entries;
}

bool is_linear_in(Query* query, const RangeTblEntry* entry) {
  std::vector<RangeTblEntry*> aside;
  return leads_to(query, entry, aside);
}

bool are_in_separate_branches(Query* query, const RangeTblEntry* entry,
                              const RangeTblEntry* other) {
  std::vector<RangeTblEntry*> aside;
  leads_to(query, entry, aside);
  return std::ranges::any_of(aside,
                             [&](const RangeTblEntry* branch) { return holds(branch, other); });
}

void keep_branches_with(Query* query, const RangeTblEntry* entry) {
  std::vector<RangeTblEntry*> aside;
  leads_to(query, entry, aside);
  for (RangeTblEntry* branch : aside) branch->subquery = without_rows(branch->subquery);
}

}  // namespace late_arrival::analysis
