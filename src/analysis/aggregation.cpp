#include "analysis/aggregation.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parse_agg.h"
#include "utils/typcache.h"
}

namespace late_arrival::analysis {
namespace {

// GROUPING() takes no more arguments than this.
constexpr int kMaxKeysOfSets = 31;

bool is_plain_distinct(const Query* level) {
  return level->distinctClause != NIL && !level->hasDistinctOn && !groups_rows(level) &&
         !level->hasWindowFuncs && !level->hasTargetSRFs;
}

bool is_result(const Node* node) { return IsA(node, Aggref) || IsA(node, GroupingFunc); }

bool has_subquery(Node* expression) {
  return std::ranges::any_of(pg::own_nodes(expression),
                             [](const Node* node) { return IsA(node, SubLink); });
}

bool is_correlated(Query* query) {
  Index furthest = 0;
  for (const Node* node : pg::all_nodes(query)) {
    if (const Var* column = NODE_AS(Var, node)) furthest = std::max(furthest, column->varlevelsup);
  }
  for (Index up = 1; up <= furthest; ++up) {
    if (pg::call(contain_vars_of_level, pg::as_node(query), static_cast<int>(up))) return true;
  }
  return false;
}

Oid equality_of(Node* expression) {
  return pg::call(lookup_type_cache, pg::type_of(expression), TYPECACHE_EQ_OPR)->eq_opr;
}

// A set that is listed twice gives each of its groups twice.
bool repeats_a_set(const Query* level) {
  std::set<std::set<int>> distinct;
  for (const List* set : pg::items_of<List>(
           pg::call(expand_grouping_sets, level->groupingSets, level->groupDistinct, -1))) {
    std::set<int> keys;
    for (int i = 0; i < list_length(set); ++i) keys.insert(list_nth_int(set, i));
    if (!distinct.insert(keys).second) return true;
  }
  return false;
}

}  // namespace

bool groups_rows(const Query* level) {
  return level->hasAggs || level->groupClause != NIL || level->groupingSets != NIL ||
         level->havingQual != nullptr;
}

Aggregation::Aggregation(Query* level) : level_{level}, is_distinct_{is_plain_distinct(level)} {
  clauses_ =
      pg::items_of<SortGroupClause>(is_distinct_ ? level->distinctClause : level->groupClause);
  for (SortGroupClause* clause : clauses_) {
    keys_.push_back(pg::in_ungrouped_terms(
        level, pg::call(get_sortgroupclause_expr, clause, level->targetList)));
  }

  // Move the parts of HAVING that use no aggregate to WHERE, as the planner does.  Otherwise an
  // aggregate might fail on rows that the original query never aggregated.
  auto* having = reinterpret_cast<Expr*>(pg::in_ungrouped_terms(level, level->havingQual));
  for (Node* part : pg::items_of<Node>(pg::call(make_ands_implicit, having))) {
    const bool is_for_rows = !keys_.empty() && !has_grouping_sets() && !has_subquery(part) &&
                             std::ranges::none_of(pg::own_nodes(part), is_result);
    Node*& condition = is_for_rows ? row_condition_ : group_condition_;
    condition = pg::call(make_and_qual, condition, part);
  }
}

std::optional<Aggregation> Aggregation::of(Query* level) {
  if ((!groups_rows(level) && !is_plain_distinct(level)) || is_correlated(level))
    return std::nullopt;
  Aggregation found{level};
  for (std::size_t i = 0; i < found.keys_.size(); ++i) {
    // With ORDER BY ... USING, GROUP BY takes its equality from that operator, and not from the
    // type.
    if (found.clauses_[i]->eqop != equality_of(found.keys_[i])) return std::nullopt;
  }
  if (found.has_grouping_sets() &&
      (std::ssize(found.keys_) > kMaxKeysOfSets || repeats_a_set(level))) {
    return std::nullopt;
  }
  if (!found.collect_results(pg::in_ungrouped_terms(level, level->targetList)) ||
      !found.collect_results(found.group_condition_)) {
    return std::nullopt;
  }
  return found;
}

// Gives false if the expression cannot be worked out from keys and results.
bool Aggregation::collect_results(Node* expression) {
  bool is_possible = true;
  pg::with_replaced(expression, [&](Node* node) -> Node* {
    if (std::ranges::any_of(keys_, [&](const Node* key) { return pg::same_node(key, node); }))
      return node;
    if (is_result(node)) {
      results_.push_back(node);
    } else if (Query* subquery = NODE_AS(Query, node)) {
      is_possible &= !is_correlated(subquery);
    } else if (const Var* column = NODE_AS(Var, node)) {
      is_possible &= column->varattno > 0 && !has_grouping_sets();
      add_key(node);
    } else {
      return nullptr;
    }
    return node;
  });
  return is_possible;
}

// Makes an ungrouped column a key.  The primary key determines it in the table, but not among the
// copies of changed rows, where an updated row appears with both its old and new values.
void Aggregation::add_key(Node* expression) {
  const TypeCacheEntry* type = pg::call(lookup_type_cache, pg::type_of(expression),
                                        TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_HASH_PROC);
  SortGroupClause* clause = pg::call([] { return makeNode(SortGroupClause); });
  for (const SortGroupClause* other : clauses_)
    clause->tleSortGroupRef = std::max(clause->tleSortGroupRef, other->tleSortGroupRef);
  ++clause->tleSortGroupRef;
  clause->eqop = type->eq_opr;
  clause->sortop = type->lt_opr;
  clause->hashable = OidIsValid(type->hash_proc);
  clauses_.push_back(clause);
  keys_.push_back(expression);
}

Node* Aggregation::grouping_of_keys() const {
  return pg::call([&] {
    GroupingFunc* grouping = makeNode(GroupingFunc);
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      grouping->args = lappend(grouping->args, keys_[i]);
      grouping->refs = lappend_int(grouping->refs, static_cast<int>(clauses_[i]->tleSortGroupRef));
    }
    grouping->location = -1;
    return pg::as_node(grouping);
  });
}

Query* Aggregation::lower_half(const std::vector<Node*>& columns) const {
  Query* query = pg::copy_of(level_);
  query->canSetTag = query->hasAggs = true;
  query->hasWindowFuncs = query->hasDistinctOn = false;
  query->windowClause = query->distinctClause = query->sortClause = query->groupClause = NIL;
  query->havingQual = query->limitCount = query->limitOffset = nullptr;
  query->jointree->quals =
      pg::call(make_and_qual, query->jointree->quals, pg::copy_of(row_condition_));

#if PG_VERSION_NUM >= 180000
  if (std::exchange(query->hasGroupRTE, false) &&
      llast_node(RangeTblEntry, query->rtable)->rtekind == RTE_GROUP) {
    query->rtable = pg::call(list_delete_last, query->rtable);
  }
#endif

  std::vector<Node*> targets = keys_;
  targets.insert(targets.end(), columns.begin(), columns.end());
  query->targetList = pg::copy_of(pg::targets_for(targets));
  query->hasTargetSRFs = pg::call(expression_returns_set, pg::as_node(query->targetList));
  for (int i = 0; i < std::ssize(clauses_); ++i) {
    list_nth_node(TargetEntry, query->targetList, i)->ressortgroupref =
        clauses_[i]->tleSortGroupRef;
    query->groupClause = pg::call(lappend, query->groupClause, pg::copy_of(clauses_[i]));
  }
  return query;
}

void Aggregation::become_upper_half(RangeTblEntry* groups,
                                    const std::function<Node*(Node*)>& column_for) const {
  const auto in_group_terms = [&](Node* expression) {
    return pg::with_replaced(
        expression, [&](Node* node) { return IsA(node, Query) ? node : column_for(node); });
  };
  Query& level = *level_;
  level.targetList =
      castNode(List, in_group_terms(pg::in_ungrouped_terms(level_, level.targetList)));
  const Query* reading = pg::select_from(groups, {}, in_group_terms(group_condition_));
  level.rtable = reading->rtable;
  level.jointree = reading->jointree;
  level.hasAggs = level.groupDistinct = false;
  level.hasTargetSRFs = pg::call(expression_returns_set, pg::as_node(level.targetList));
  level.groupClause = level.groupingSets = level.constraintDeps = NIL;
  level.havingQual = nullptr;
  if (is_distinct_) level.distinctClause = NIL;
#if PG_VERSION_NUM >= 160000
  level.rteperminfos = NIL;
#endif
#if PG_VERSION_NUM >= 180000
  level.hasGroupRTE = false;
#endif
}

}  // namespace late_arrival::analysis
