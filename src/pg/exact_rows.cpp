#include "pg/exact_rows.hpp"

#include <utility>

#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/paths.h"
}

namespace late_arrival::pg {
namespace {

bool exact_rows_are_wanted = false;
set_rel_pathlist_hook_type next_pathlist_hook = nullptr;

// A condition of a correlated subquery does choose among the rows.
bool is_correlated(const RelOptInfo& relation) {
  for (const auto* condition : items_of<RestrictInfo>(relation.baserestrictinfo)) {
    for (const Node* node : own_nodes(condition->clause)) {
      if (IsA(node, Param)) return true;
    }
  }
  return false;
}

void at_paths(PlannerInfo* planner, RelOptInfo* relation, Index index, RangeTblEntry* entry) {
  if (next_pathlist_hook != nullptr) next_pathlist_hook(planner, relation, index, entry);
  if (!exact_rows_are_wanted || entry->rtekind != RTE_NAMEDTUPLESTORE || relation->rows < 1) return;
  enter([&] {
    if (is_correlated(*relation)) return;
    relation->rows = std::max(relation->tuples, 1.0);
    for (Path* path : items_of<Path>(relation->pathlist)) {
      if (path->param_info == nullptr) path->rows = relation->rows;
    }
  });
}

}  // namespace

// The hook stays, since a library that planning loads may put its own in front of it.
ExactNamedRows::ExactNamedRows() : was_wanted_{std::exchange(exact_rows_are_wanted, true)} {
  static bool is_hooked = false;
  if (!std::exchange(is_hooked, true))
    next_pathlist_hook = std::exchange(set_rel_pathlist_hook, at_paths);
}

ExactNamedRows::~ExactNamedRows() { exact_rows_are_wanted = was_wanted_; }

}  // namespace late_arrival::pg
