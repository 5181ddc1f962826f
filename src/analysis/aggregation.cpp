#include "analysis/aggregation.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/typcache.h"
}

namespace late_arrival::analysis {
namespace {

bool groups_rows(const Query* level) {
  return level->hasAggs || level->groupClause != NIL || level->havingQual != nullptr;
}

// Apart from any plain GROUP BY.
bool treats_rows_apart(const Query* level) {
  return level->groupingSets == NIL && !level->hasWindowFuncs && level->distinctClause == NIL &&
         level->limitCount == nullptr && level->limitOffset == nullptr &&
         level->setOperations == nullptr && level->cteList == NIL && level->rowMarks == NIL;
}

template <typename Test>
bool has_node(void* tree, Test test) {
  return std::ranges::any_of(pg::all_nodes(tree), test);
}

bool has_subquery(void* expression) {
  return has_node(expression, [](const Node* node) { return IsA(node, SubLink); });
}

bool has_whole_row(Node* expression) {
  return has_node(expression, [](const Node* node) {
    const Var* column = NODE_AS(Var, node);
    return column != nullptr && column->varattno <= 0;
  });
}

void add_conditions(Query* level, Node* condition, std::vector<Node*>& conditions) {
  auto* whole = reinterpret_cast<Expr*>(pg::in_ungrouped_terms(level, condition));
  for (Node* part : pg::items_of<Node>(pg::call(make_ands_implicit, whole))) {
    conditions.push_back(part);
  }
}

// Null unless the level reads one subquery and nothing else.
Query* sole_input_of(const Query* level) {
  const List* from = level->jointree->fromlist;
  const auto* only = list_length(from) == 1 ? NODE_AS(RangeTblRef, linitial(from)) : nullptr;
  if (only == nullptr) return nullptr;
  const RangeTblEntry* entry = rt_fetch(only->rtindex, level->rtable);
  return entry->rtekind == RTE_SUBQUERY && !entry->security_barrier ? entry->subquery : nullptr;
}

// Rewrites expressions over the columns of a level in the level's own terms.
bool move_into(Query* level, std::vector<Node*>& expressions) {
  if (std::ranges::any_of(expressions, has_whole_row)) return false;
  for (Node*& expression : expressions) {
    expression = pg::with_replaced(expression, [&](Node* node) -> Node* {
      const Var* column = NODE_AS(Var, node);
      if (column == nullptr) return nullptr;
      return pg::in_ungrouped_terms(level,
                                    get_tle_by_resno(level->targetList, column->varattno)->expr);
    });
  }
  return true;
}

bool gives_rows_apart(Query* level, const TableReference& scan) {
  for (const int index : entries_in_from_clause(level)) {
    const RangeTblEntry* entry = rt_fetch(index, level->rtable);
    if (is_nullable(pg::as_node(level->jointree), index)) continue;
    if (level == scan.query && index == scan.entry) {
      return entry->rtekind == RTE_RELATION && entry->inh && entry->tablesample == nullptr &&
             entry->securityQuals == NIL;
    }
    if (entry->rtekind == RTE_SUBQUERY && treats_rows_apart(entry->subquery) &&
        !groups_rows(entry->subquery) && gives_rows_apart(entry->subquery, scan)) {
      return true;
    }
  }
  return false;
}

// ORDER BY ... USING lends its own idea of equality to GROUP BY.
bool has_usual_equality(const SortGroupClause& key, Node* expression) {
  return key.eqop == pg::call(lookup_type_cache, pg::type_of(expression), TYPECACHE_EQ_OPR)->eq_opr;
}

}  // namespace

bool has_aggregate(Node* expression) {
  return has_node(expression,
                  [](const Node* node) { return IsA(node, Aggref) || IsA(node, GroupingFunc); });
}

std::optional<Aggregation> aggregation_of(Query* query) {
  Aggregation found;
  for (const TargetEntry* output : pg::outputs_of(query)) {
    found.outputs.push_back(pg::as_node(
        pg::call([&] { return makeVarFromTargetEntry(1, const_cast<TargetEntry*>(output)); })));
  }
  Query* level = query;
  for (; level != nullptr; level = sole_input_of(level)) {
    if (!treats_rows_apart(level) || level->hasTargetSRFs || has_subquery(level->targetList) ||
        !move_into(level, found.outputs) || !move_into(level, found.conditions)) {
      return std::nullopt;
    }
    Node* condition = groups_rows(level) ? level->havingQual : level->jointree->quals;
    if (has_subquery(condition)) return std::nullopt;
    add_conditions(level, condition, found.conditions);
    if (groups_rows(level)) break;
  }
  // With no GROUP BY, there is a group even where there are no rows.
  if (level == nullptr || level->groupClause == NIL) return std::nullopt;

  found.grouping = level;
  for (auto* key : pg::items_of<SortGroupClause>(level->groupClause)) {
    found.keys.push_back(
        pg::in_ungrouped_terms(level, pg::call(get_sortgroupclause_expr, key, level->targetList)));
    if (!has_usual_equality(*key, found.keys.back())) return std::nullopt;
  }
  if (std::ranges::any_of(found.keys, has_subquery) || scans_of(level) != scans_of(query)) {
    return std::nullopt;
  }
  return found;
}

bool Aggregation::is_linear_in(const TableReference& scan) const {
  return gives_rows_apart(grouping, scan);
}

Query* Aggregation::select(const std::vector<Node*>& columns) const {
  Query* query = pg::copy_of(grouping);
  query->canSetTag = true;
  query->hasAggs = std::ranges::any_of(columns, has_aggregate);
  query->havingQual = nullptr;
  query->sortClause = NIL;

  std::vector<Node*> targets = columns;
  targets.insert(targets.end(), keys.begin(), keys.end());
  query->targetList = pg::copy_of(pg::targets_for(targets));
  auto position = static_cast<int>(columns.size());
  for (const auto* key : pg::items_of<SortGroupClause>(query->groupClause)) {
    auto* target = list_nth_node(TargetEntry, query->targetList, position++);
    target->resjunk = true;
    target->ressortgroupref = key->tleSortGroupRef;
  }

  // As the planner would: an aggregate may fail on the rows that such a condition keeps out.
  for (Node* condition : conditions) {
    if (has_aggregate(condition)) continue;
    query->jointree->quals =
        pg::call(make_and_qual, query->jointree->quals, pg::copy_of(condition));
  }
  return query;
}

}  // namespace late_arrival::analysis
