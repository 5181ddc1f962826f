#include "analysis/key_flow.hpp"

#include <algorithm>

#include "analysis/aggregation.hpp"
#include "analysis/joins.hpp"
#include "analysis/linearity.hpp"
#include "analysis/numbers.hpp"
#include "analysis/ties.hpp"
#include "pg/form.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/nbtree.h"
#include "access/transam.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"
}

namespace late_arrival::analysis {
namespace {

bool is_part_of_date(Node* number) {
  const FuncExpr* call = NODE_AS(FuncExpr, number);
  if (call == nullptr || call->funcid >= FirstUnpinnedObjectId) return false;
  const std::string_view name = pg::call(get_func_name, call->funcid);
  return name == "extract" || name == "date_part";
}

// The columns that an expression reads, if they are all that its value depends on.
std::optional<std::vector<Var*>> plain_columns_in(Node* expression) {
  std::vector<Var*> columns;
  for (Node* node : pg::own_nodes(expression)) {
    Var* column = NODE_AS(Var, node);
    if (IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
        IsA(node, WindowFunc) || (column != nullptr && column->varattno <= 0)) {
      return std::nullopt;
    }
    if (column != nullptr) columns.push_back(column);
  }
  if (pg::call(expression_returns_set, expression)) return std::nullopt;
  return columns;
}

bool is_strict(Node* key) { return !pg::call(contain_nonstrict_functions, key); }

// Whether rows that are equal in those keys are sure to be equal in the expression.
bool follows_from(Query* level, const List* keys, Node* expression) {
  std::vector<Node*> firm;
  for (auto* clause : pg::items_of<SortGroupClause>(keys)) {
    Node* key = pg::key_expression(level, clause);
    const Oid equality = pg::call(lookup_type_cache, pg::type_of(key), TYPECACHE_EQ_OPR)->eq_opr;
    if (clause->eqop != equality) continue;
    if (pg::same_node(key, expression)) return true;
    if (!is_loose(key)) firm.push_back(key);
  }
  Node* rest = pg::with_replaced(expression, [&](Node* node) -> Node* {
    const auto is_node = [&](const Node* key) { return pg::same_node(key, node); };
    return std::ranges::any_of(firm, is_node) ? pg::call(makeBoolConst, true, false) : nullptr;
  });
  return !pg::call(contain_var_clause, rest);
}

// Whether filtering the level's input rows by the key gives the same as filtering its result.
bool commutes_with_level(Query* level, Node* key) {
  if (level->limitCount != nullptr || level->limitOffset != nullptr || level->groupingSets != NIL ||
      has_open_ties(level)) {
    return false;
  }
  if (groups_rows(level) && !follows_from(level, level->groupClause, key)) return false;
  if (level->distinctClause != NIL && !follows_from(level, level->distinctClause, key))
    return false;
  return std::ranges::all_of(pg::items_of<WindowClause>(level->windowClause),
                             [&](const WindowClause* window) {
                               return follows_from(level, window->partitionClause, key);
                             });
}

}  // namespace

bool are_comparable_keys(Oid left, Oid right) {
  left = pg::call(getBaseType, left);
  right = pg::call(getBaseType, right);
  if (pg::is_integer(left) && pg::is_integer(right)) return true;
  const TypeCacheEntry* type =
      pg::call(lookup_type_cache, left, TYPECACHE_EQ_OPR | TYPECACHE_HASH_EXTENDED_PROC);
  return left == right && OidIsValid(type->eq_opr) && OidIsValid(type->hash_extended_proc) &&
         type->typtype != TYPTYPE_PSEUDO && type->typtype != TYPTYPE_COMPOSITE &&
         OidIsValid(pg::call(get_array_type, left));
}

bool is_loose(Node* key) {
  const Oid collation = pg::call(exprCollation, key);
  if (OidIsValid(collation) && !pg::call(get_collation_isdeterministic, collation)) return true;
  int32 typmod = pg::call(exprTypmod, key);
  const Oid type = pg::call(getBaseTypeAndTypmod, pg::type_of(key), &typmod);
  if (is_part_of_date(key)) return false;
  if (type == NUMERICOID) return typmod < 0 && !fixed_scale_of(key);
  if (type == BPCHAROID) return typmod < 0;
  // An operator class has an "equalimage" function if its equal values have the same bytes.  Before
  // PostgreSQL 15.5, the class for intervals had one by mistake.
  const TypeCacheEntry* entry = pg::call(lookup_type_cache, type, TYPECACHE_BTREE_OPFAMILY);
  return type == INTERVALOID ||
         !OidIsValid(pg::call(get_opfamily_proc, entry->btree_opf, entry->btree_opintype,
                              entry->btree_opintype, int16{BTEQUALIMAGE_PROC}));
}

Node* moved_to_entry(Node* expression, int entry) {
  Node* copy = pg::copy_of(expression);
  for (Node* node : pg::own_nodes(copy)) {
    if (Var* column = NODE_AS(Var, node)) {
      column->varnosyn = column->varno = entry;
      column->varattnosyn = column->varattno;
    }
  }
  return copy;
}

bool KeyFlow::follow(const Nesting& level, Node* scope, Node* key) {
  pg::call(check_stack_depth);
  if (const Const* constant = NODE_AS(Const, key))
    return purpose_ == Purpose::values && constant->constisnull;
  const std::optional<std::vector<Var*>> columns = plain_columns_in(key);
  if (!columns || columns->empty()) return false;
  const Var& first = *columns->front();
  const auto is_alike = [&](const Var* other) {
    return other->varno == first.varno && other->varlevelsup == first.varlevelsup;
  };
  if (!std::ranges::all_of(*columns, is_alike)) return follow_choices(level, scope, key);

  if (first.varlevelsup > 0) {
    if (purpose_ != Purpose::values) return false;
    const Nesting& outer = *level.outer;
    if (outer.query->groupingSets != NIL && !is_strict(key)) return false;
    Node* there = pg::copy_of(key);
    pg::call(IncrementVarSublevelsUp, there, -1, 1);
    return follow(outer, pg::as_node(outer.query->jointree), pg::in_base_terms(outer.query, there));
  }
  if (is_nullable(scope, first.varno) && (purpose_ == Purpose::exact_filter || !is_strict(key)))
    return false;
  return follow_entry(level, first.varno, key);
}

bool KeyFlow::follow_entry(const Nesting& level, int index, Node* key) {
  const auto scan = std::ranges::find_if(scans_, [&](const TableReference& it) {
    return it.query == level.query && it.entry == index;
  });
  if (scan != scans_.end()) {
    found_.push_back({static_cast<std::size_t>(scan - scans_.begin()), {moved_to_entry(key, 1)}});
    return true;
  }
  const RangeTblEntry* entry = rt_fetch(index, level.query->rtable);
  if (entry->rtekind != RTE_SUBQUERY) return false;
  // Below a security barrier, the key would be evaluated on rows that the barrier must hide.
  if (entry->security_barrier && pg::call(contain_leaked_vars, key)) return false;
  Query* inner = entry->subquery;
  if (inner->groupingSets != NIL && !is_strict(key)) return false;
  is_hidden_ |= entry->security_barrier;

  return follow_result({inner, &level}, pg::with_replaced(key, [&](Node* node) -> Node* {
                         const Var* column = NODE_AS(Var, node);
                         if (column == nullptr) return nullptr;
                         return pg::in_base_terms(
                             inner, pg::outputs_of(inner).at(column->varattno - 1)->expr);
                       }));
}

bool KeyFlow::follow_result(const Nesting& level, Node* key) {
  Query* query = level.query;
  if (!plain_columns_in(key)) return false;
  is_hidden_ |= !is_row_by_row(*query) || query->hasTargetSRFs || query->setOperations != nullptr;
  if (purpose_ != Purpose::values && !commutes_with_level(query, key)) return false;
  if (query->setOperations != nullptr) return follow_branches(level, key);
  return follow(level, pg::as_node(query->jointree), key);
}

// The columns of a set operation are written as those of its first branch.
bool KeyFlow::follow_branches(const Nesting& level, Node* key) {
  const std::vector<Var*> columns = plain_columns_in(key).value();
  const bool is_column = IsA(key, Var);
  if (purpose_ != Purpose::values && !is_union_all(level.query->setOperations) && !is_column &&
      std::ranges::any_of(columns, [](Var* column) { return is_loose(pg::as_node(column)); })) {
    return false;
  }

  bool has_all = true;
  for (const Node* node : pg::all_nodes(level.query->setOperations)) {
    const auto* branch = NODE_AS(RangeTblRef, node);
    if (branch == nullptr) continue;
    const auto outputs = pg::outputs_of(rt_fetch(branch->rtindex, level.query->rtable)->subquery);
    const auto needs_no_conversion = [&](const Var* column) {
      Node* own = pg::as_node(outputs.at(column->varattno - 1)->expr);
      const bool fits = pg::type_of(own) == column->vartype ||
                        (is_column && are_comparable_keys(pg::type_of(own), column->vartype));
      return fits && pg::call(exprCollation, own) == column->varcollid;
    };
    has_all &= std::ranges::all_of(columns, needs_no_conversion) &&
               follow_entry(level, branch->rtindex, key);
  }
  return has_all || purpose_ == Purpose::filter;
}

bool KeyFlow::follow_choices(const Nesting& level, Node* scope, Node* key) {
  Node* bare = pg::without_relabelling(key);
  const auto* either = NODE_AS(CoalesceExpr, bare);
  if (either == nullptr) return false;
  has_choice_ = true;
  if (purpose_ != Purpose::values)
    return bare == key && follow_sides(level, key_sides_of_full_join(level.query, scope, key));
  return std::ranges::all_of(pg::items_of<Node>(either->args), [&](Node* choice) {
    if (bare == key) return follow(level, scope, choice);
    const Oid collation = pg::call(exprCollation, key);
    return follow(level, scope,
                  pg::as_node(pg::call(makeRelabelType, reinterpret_cast<Expr*>(choice),
                                       pg::type_of(key), -1, collation, COERCE_IMPLICIT_CAST)));
  });
}

bool KeyFlow::follow_sides(const Nesting& level,
                           const std::vector<std::pair<Node*, Node*>>& sides) {
  return !sides.empty() && std::ranges::all_of(sides, [&](const auto& side) {
    return follow(level, side.second, side.first);
  });
}

}  // namespace late_arrival::analysis
