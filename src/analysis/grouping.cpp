#include "analysis/grouping.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"
#include "pg/table.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_agg.h"
}

namespace late_arrival::analysis {
namespace {

// The outermost link that is one of the keys.
SortGroupClause* key_in_chain(Query* query, const List* keys, const std::vector<Link>& chain) {
  for (const Link& link : chain) {
    for (auto* key : pg::items_of<SortGroupClause>(keys)) {
      if (pg::same_node(pg::key_expression(query, key), link.expression)) return key;
    }
  }
  return nullptr;
}

bool is_never_null(Query* query, Node* expression, const pg::TimeZone& zone) {
  Node* base = chain_of(expression, zone).back().expression;
  if (const auto* either = NODE_AS(CoalesceExpr, base)) {
    return std::ranges::any_of(pg::items_of<Node>(either->args),
                               [&](Node* choice) { return is_never_null(query, choice, zone); });
  }
  const Var* column = NODE_AS(Var, base);
  if (column == nullptr) return constant_of(base) != nullptr;
  if (column->varlevelsup != 0 || is_nullable(pg::as_node(query->jointree), column->varno))
    return false;
  const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
  if (entry->rtekind != RTE_RELATION) return false;
  return std::ranges::any_of(
      pg::OpenTable{entry->relid, AccessShareLock}.columns(),
      [&](const pg::TableColumn& own) { return own.number == column->varattno && own.not_null; });
}

bool has_grouping_output(Query* query, const SortGroupClause& key) {
  return std::ranges::any_of(pg::outputs_of(query), [&](TargetEntry* output) {
    return std::ranges::any_of(pg::all_nodes(output->expr), [&](const Node* node) {
      const auto* grouping = NODE_AS(GroupingFunc, node);
      return grouping != nullptr &&
             list_member_int(grouping->refs, static_cast<int>(key.tleSortGroupRef));
    });
  });
}

}  // namespace

std::optional<std::string> column_with_ambiguous_nulls(Query* query, const pg::TimeZone& zone) {
  pg::call(check_stack_depth);
  if (query->distinctClause != NIL) return std::nullopt;
  for (auto* key : pg::items_of<SortGroupClause>(query->groupClause)) {
    Node* expression = pg::key_expression(query, key);
    if (is_null_in_subtotals(query, expression, zone) && !is_never_null(query, expression, zone) &&
        !has_grouping_output(query, *key)) {
      const TargetEntry* target = pg::call(get_sortgroupclause_tle, key, query->targetList);
      return target->resname != nullptr ? target->resname : "";
    }
  }
  // A level that groups has distinct rows whatever its subqueries give, so we need not look at
  // them.
  if (query->groupClause != NIL || query->hasAggs) return std::nullopt;
  for (const auto* entry : pg::items_of<RangeTblEntry>(query->rtable)) {
    if (entry->rtekind != RTE_SUBQUERY) continue;
    if (auto column = column_with_ambiguous_nulls(entry->subquery, zone)) return column;
  }
  return std::nullopt;
}

bool is_null_in_subtotals(Query* query, Node* expression, const pg::TimeZone& zone) {
  if (query->groupingSets == NIL) return false;
  const SortGroupClause* key = key_in_chain(query, query->groupClause, chain_of(expression, zone));
  if (key == nullptr) return true;
  const List* sets = pg::call(expand_grouping_sets, query->groupingSets, false, -1);
  return !std::ranges::all_of(pg::items_of<List>(sets), [&](const List* set) {
    return list_member_int(set, static_cast<int>(key->tleSortGroupRef));
  });
}

bool is_distinct_on(Query* query, const std::vector<Link>& chain, const pg::TimeZone& zone) {
  SortGroupClause* key = key_in_chain(query, query->distinctClause, chain);
  return key != nullptr && !is_null_in_subtotals(query, pg::key_expression(query, key), zone);
}

}  // namespace late_arrival::analysis
