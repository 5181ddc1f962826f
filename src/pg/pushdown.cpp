#include "pg/pushdown.hpp"

#include <utility>

#include "pg/nodes.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "foreign/fdwapi.h"
#include "optimizer/plancat.h"
}

namespace late_arrival::pg {
namespace {

bool pushdown_is_wanted = false;
get_relation_info_hook_type next_relation_hook = nullptr;

// The domain types are restored afterwards, because a condition that is evaluated locally must have
// the types of the row's columns.
void estimate_with_base_types(PlannerInfo* planner, RelOptInfo* relation, Oid table) {
  enter([&] {
    std::vector<std::pair<Var*, Oid>> domains;
    for (const auto* condition : items_of<RestrictInfo>(relation->baserestrictinfo)) {
      for (Node* node : all_nodes(condition->clause)) {
        Var* column = NODE_AS(Var, node);
        if (column == nullptr || !date_type_of(column->vartype)) continue;
        const Oid base = call(getBaseType, column->vartype);
        if (base != column->vartype)
          domains.emplace_back(column, std::exchange(column->vartype, base));
      }
    }
    call([&] { GetFdwRoutineByRelId(table)->GetForeignRelSize(planner, relation, table); });
    for (const auto& [column, domain] : domains) column->vartype = domain;
  });
}

// `fdwroutine` is the relation's own copy and lasts for one planning, so it is safe to change.
void at_relation(PlannerInfo* planner, Oid table, bool is_parent, RelOptInfo* relation) {
  if (next_relation_hook != nullptr) next_relation_hook(planner, table, is_parent, relation);
  if (pushdown_is_wanted && relation->fdwroutine != nullptr) {
    relation->fdwroutine->GetForeignRelSize = estimate_with_base_types;
  }
}

}  // namespace

// The hook is never removed: a library that is loaded during planning may chain its own to it.
DomainPushdown::DomainPushdown() : was_wanted_{std::exchange(pushdown_is_wanted, true)} {
  static bool is_hooked = false;
  if (!std::exchange(is_hooked, true))
    next_relation_hook = std::exchange(get_relation_info_hook, at_relation);
}

DomainPushdown::~DomainPushdown() { pushdown_is_wanted = was_wanted_; }

}  // namespace late_arrival::pg
