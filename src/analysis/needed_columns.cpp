#include "analysis/needed_columns.hpp"

#include <algorithm>

#include "analysis/key_flow.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::analysis {
namespace {

class NeedFinder {
 public:
  void need_all_but(const Nesting& level, const std::set<AttrNumber>& aside) {
    need_rows(level);
    for (const auto* target : pg::items_of<TargetEntry>(level.query->targetList)) {
      if (!aside.contains(target->resno)) need_output(level, target->resno);
    }
  }

  NeededColumns take() { return std::move(needed_); }

 private:
  // Everything that decides which rows the level gives.
  void need_rows(const Nesting& level) {
    pg::call(check_stack_depth);
    Query* query = level.query;
    for (void* part :
         std::initializer_list<void*>{query->jointree, query->havingQual, query->windowClause,
                                      query->limitCount, query->limitOffset, query->cteList}) {
      need_expression(level, part);
    }
    for (const auto* target : pg::items_of<TargetEntry>(query->targetList)) {
      if (target->ressortgroupref != 0 || query->hasTargetSRFs) need_output(level, target->resno);
    }
    for (const Node* node : pg::all_nodes(query->setOperations)) {
      const auto* both = NODE_AS(SetOperationStmt, node);
      if (both != nullptr && both->groupClauses != NIL) need_output(level, 0);
    }
    for (const auto* entry : pg::items_of<RangeTblEntry>(query->rtable)) {
      if (entry->rtekind == RTE_SUBQUERY) need_rows({entry->subquery, &level});
      need_expression(level, entry->functions);
      need_expression(level, entry->tablefunc);
      need_expression(level, entry->values_lists);
    }
  }

  // 0 stands for all of them.
  void need_output(const Nesting& level, AttrNumber output) {
    if (level.query->setOperations != nullptr) {
      for (int branch = 1; branch <= list_length(level.query->rtable); ++branch)
        need_column(level, branch, output);
      return;
    }
    for (const auto* target : pg::items_of<TargetEntry>(level.query->targetList)) {
      if (output == 0 || target->resno == output) need_expression(level, target->expr);
    }
  }

  void need_expression(const Nesting& level, void* expression) {
    if (expression == nullptr) return;
    for (Node* node : pg::own_nodes(expression)) {
      if (Query* subquery = NODE_AS(Query, node)) need_all_but({subquery, &level}, {});
      const Var* column = NODE_AS(Var, node);
      if (column == nullptr) continue;
      const Nesting* owner = &level;
      for (Index up = 0; up < column->varlevelsup; ++up) owner = owner->outer;
      need_column(*owner, column->varno, column->varattno);
    }
  }

  void need_column(const Nesting& level, int index, AttrNumber column) {
    pg::call(check_stack_depth);
    const RangeTblEntry* entry = rt_fetch(index, level.query->rtable);
    if (!needed_[entry].insert(column).second) return;
    if (entry->rtekind == RTE_SUBQUERY) return need_output({entry->subquery, &level}, column);
    List* meanings = entry->joinaliasvars;
#if PG_VERSION_NUM >= 180000
    if (entry->rtekind == RTE_GROUP) meanings = entry->groupexprs;
#endif
    if (meanings != NIL)
      need_expression(level, column > 0 ? list_nth(meanings, column - 1) : meanings);
  }

  NeededColumns needed_;
};

}  // namespace

NeededColumns needed_columns(Query* query, const std::set<AttrNumber>& aside) {
  NeedFinder finder;
  finder.need_all_but({query, nullptr}, aside);
  return finder.take();
}

}  // namespace late_arrival::analysis
