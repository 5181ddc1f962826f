#include "pg/exact_rows.hpp"

#include <algorithm>
#include <utility>

#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/paths.h"
}

namespace late_arrival::pg {
namespace {

bool exact_rows_are_wanted = false;
set_rel_pathlist_hook_type next_pathlist_hook = nullptr;
set_join_pathlist_hook_type next_join_hook = nullptr;

// A condition that refers to an outer query's row really is selective, so its estimate must stand.
bool is_correlated(const RelOptInfo& relation) {
  for (const auto* condition : items_of<RestrictInfo>(relation.baserestrictinfo)) {
    for (const Node* node : own_nodes(condition->clause)) {
      if (IsA(node, Param)) return true;
    }
  }
  return false;
}

void expect_at_least(RelOptInfo& relation, double rows) {
  if (relation.rows < 1 || relation.rows >= rows) return;
  relation.rows = rows;
  for (Path* path : items_of<Path>(relation.pathlist)) {
    if (path->param_info == nullptr) path->rows = rows;
  }
}

bool has_named_rows(const PlannerInfo& planner, const RelOptInfo& relation) {
  for (int index = -1; (index = bms_next_member(relation.relids, index)) >= 0;) {
    if (planner.simple_rte_array[index]->rtekind == RTE_NAMEDTUPLESTORE) return true;
  }
  return false;
}

void at_paths(PlannerInfo* planner, RelOptInfo* relation, Index index, RangeTblEntry* entry) {
  if (next_pathlist_hook != nullptr) next_pathlist_hook(planner, relation, index, entry);
  if (!exact_rows_are_wanted || entry->rtekind != RTE_NAMEDTUPLESTORE) return;
  enter([&] {
    if (!is_correlated(*relation)) expect_at_least(*relation, relation->tuples);
  });
}

void at_join(PlannerInfo* planner, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner,
             JoinType type, JoinPathExtraData* extra) {
  if (next_join_hook != nullptr) next_join_hook(planner, joined, outer, inner, type, extra);
  if (exact_rows_are_wanted && has_named_rows(*planner, *outer) && has_named_rows(*planner, *inner))
    enter([&] { expect_at_least(*joined, std::min(outer->rows, inner->rows)); });
}

}  // namespace

// The hooks are never removed: a library that is loaded during planning may chain its own to them.
ExactNamedRows::ExactNamedRows() : was_wanted_{std::exchange(exact_rows_are_wanted, true)} {
  static bool is_hooked = false;
  if (std::exchange(is_hooked, true)) return;
  next_pathlist_hook = std::exchange(set_rel_pathlist_hook, at_paths);
  next_join_hook = std::exchange(set_join_pathlist_hook, at_join);
}

ExactNamedRows::~ExactNamedRows() { exact_rows_are_wanted = was_wanted_; }

}  // namespace late_arrival::pg
