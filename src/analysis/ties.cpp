#include "analysis/ties.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/needed_columns.hpp"
#include "pg/nodes.hpp"
#include "pg/sorter.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace late_arrival::analysis {
namespace {

// Whether the aggregate gives the same for its rows in any order.
bool ignores_order(Oid aggregate, const List* arguments) {
  static constexpr std::array<std::string_view, 9> kAlways{
      "count", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor"};
  static constexpr std::array<std::string_view, 8> kIfExact{
      "sum", "avg", "variance", "var_pop", "var_samp", "stddev", "stddev_pop", "stddev_samp"};
  if (aggregate >= FirstUnpinnedObjectId) return false;
  const std::string_view name = pg::call(get_func_name, aggregate);
  if (std::ranges::count(kAlways, name) > 0) return true;
  if (std::ranges::count(kIfExact, name) == 0) return false;
  const auto* target = NODE_AS(TargetEntry, linitial(arguments));
  const Oid type =
      pg::call(getBaseType, pg::type_of(target != nullptr ? target->expr : linitial(arguments)));
  return type != FLOAT4OID && type != FLOAT8OID;
}

// How a window function's result depends on the order of rows that tie.
enum class Ties : std::uint8_t {
  do_not_matter,
  // It depends on their order and ignores the frame, as row_number() and lag() do.
  matter_without_frame,
  // It depends on their order, and more sort keys leave the meaning of its frame intact.
  matter_in_frame,
  // It depends on their order, but more sort keys would change which rows are peers, and so the
  // frame.
  stay_open
};

Ties ties_of(const WindowFunc& function, const WindowClause& window) {
  const auto has = [&](int option) { return (window.frameOptions & option) != 0; };
  const bool excludes_peers = has(FRAMEOPTION_EXCLUDE_GROUP | FRAMEOPTION_EXCLUDE_TIES);
  const bool from_first = has(FRAMEOPTION_START_UNBOUNDED_PRECEDING);
  const bool to_last = has(FRAMEOPTION_END_UNBOUNDED_FOLLOWING);
  const bool has_offset = window.startOffset != nullptr || window.endOffset != nullptr;
  const bool is_plain = !has(FRAMEOPTION_EXCLUSION) && !has_offset;
  const Ties in_frame = (has(FRAMEOPTION_ROWS) || (from_first && to_last)) && !excludes_peers
                            ? Ties::matter_in_frame
                            : Ties::stay_open;
  if (function.winagg) {
    const bool counts_rows = has(FRAMEOPTION_ROWS) && !(from_first && to_last);
    return counts_rows || !ignores_order(function.winfnoid, function.args) ? in_frame
                                                                           : Ties::do_not_matter;
  }
  switch (function.winfnoid) {
    case F_RANK_:
    case F_DENSE_RANK_:
    case F_PERCENT_RANK_:
    case F_CUME_DIST_:
      return Ties::do_not_matter;
    case F_FIRST_VALUE:
      return from_first && is_plain ? Ties::matter_in_frame : in_frame;
    case F_LAST_VALUE:
      return to_last && is_plain ? Ties::matter_in_frame : in_frame;
    case F_NTH_VALUE:
      return in_frame;
    default:
      return function.winfnoid < FirstUnpinnedObjectId ? Ties::matter_without_frame
                                                       : Ties::stay_open;
  }
}

std::vector<std::pair<WindowFunc*, WindowClause*>> window_calls_of(const Query* level) {
  std::vector<std::pair<WindowFunc*, WindowClause*>> calls;
  if (!level->hasWindowFuncs) return calls;
  const auto windows = pg::items_of<WindowClause>(level->windowClause);
  for (Node* node : pg::own_nodes(level->targetList)) {
    if (auto* function = NODE_AS(WindowFunc, node))
      calls.emplace_back(function,
                         *std::ranges::find(windows, function->winref, &WindowClause::winref));
  }
  return calls;
}

// A value that cannot be sorted, such as json, goes by its text.
Node* in_sortable_form(Node* value) {
  const Oid type = pg::type_of(value);
  const bool lacks_collation =
      pg::call(type_is_collatable, type) && !OidIsValid(pg::call(exprCollation, value));
  if (pg::is_sortable(type) && !lacks_collation && !pg::call(type_is_rowtype, type)) return value;
  CoerceViaIO* text = pg::call([] { return makeNode(CoerceViaIO); });
  text->arg = reinterpret_cast<Expr*>(value);
  text->resulttype = TEXTOID;
  text->resultcollid = C_COLLATION_OID;
  text->location = -1;
  return pg::as_node(text);
}

SortGroupClause* sort_key_for(Query* level, Node* value) {
  const auto targets = pg::items_of<TargetEntry>(level->targetList);
  const auto same = std::ranges::find_if(
      targets, [&](const TargetEntry* target) { return pg::same_node(target->expr, value); });
  TargetEntry* target = same != targets.end() ? *same : nullptr;
  return pg::call([&] {
    if (target == nullptr) {
      target = makeTargetEntry(reinterpret_cast<Expr*>(value),
                               static_cast<AttrNumber>(targets.size() + 1), nullptr, true);
      level->targetList = lappend(level->targetList, target);
    }
    const TypeCacheEntry* type =
        lookup_type_cache(exprType(value), TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);
    SortGroupClause* key = makeNode(SortGroupClause);
    key->tleSortGroupRef = assignSortGroupRef(target, level->targetList);
    key->eqop = type->eq_opr;
    key->sortop = type->lt_opr;
    return key;
  });
}

// Sort keys that leave two of the level's rows tied only if they agree in the `outputs` that are
// read.  An output of 0 stands for all of them.
List* tie_breakers(Query* level, const std::set<AttrNumber>& outputs) {
  std::vector<Node*> values;
  for (auto* key : pg::items_of<SortGroupClause>(level->groupClause))
    values.push_back(pg::call(get_sortgroupclause_expr, key, level->targetList));
  for (const auto* target : pg::items_of<TargetEntry>(level->targetList)) {
    const bool is_read = outputs.contains(0) || outputs.contains(target->resno);
    if (level->hasAggs || level->groupClause != NIL || (!is_read && target->ressortgroupref == 0))
      continue;
    for (Var* column :
         pg::items_of<Var>(pg::call(pull_vars_of_level, pg::as_node(target->expr), 0))) {
      column = pg::copy_of(column);
      column->varlevelsup = 0;
      values.push_back(pg::as_node(column));
    }
  }
  List* keys = NIL;
  for (Node* value : values)
    keys = pg::call(lappend, keys, sort_key_for(level, in_sortable_form(pg::copy_of(value))));
  return keys;
}

List* completed(List* order, const List* breakers, const List* partition = NIL) {
  order = pg::call(list_copy, order);
  for (auto* key : pg::items_of<SortGroupClause>(breakers)) {
    const auto is_in = [&](const List* keys) {
      return std::ranges::count(pg::items_of<SortGroupClause>(keys), key->tleSortGroupRef,
                                &SortGroupClause::tleSortGroupRef) > 0;
    };
    if (!is_in(order) && !is_in(partition)) order = pg::call(lappend, order, pg::copy_of(key));
  }
  return order;
}

// Adds a copy of the window with the tie-breakers in its order.  The original stays as it is,
// because a rank() over it must still see ties.
WindowClause* add_completed_window(Query* level, const WindowClause& original, Ties ties,
                                   const List* breakers) {
  WindowClause* window = pg::copy_of(&original);
  window->name = window->refname = nullptr;
  window->winref = list_length(level->windowClause) + 1;
  window->orderClause = completed(window->orderClause, breakers, window->partitionClause);
  if (ties == Ties::matter_without_frame) {
    window->frameOptions = FRAMEOPTION_DEFAULTS;
    window->startOffset = window->endOffset = nullptr;
  }
  level->windowClause = pg::call(lappend, level->windowClause, window);
  return window;
}

bool can_break(Ties ties, const WindowClause& window) {
  return window.partitionClause != NIL &&
         (ties == Ties::matter_without_frame || ties == Ties::matter_in_frame);
}

bool has_ties(const Query* level) {
  return level->hasDistinctOn || std::ranges::any_of(window_calls_of(level), [](const auto& call) {
           return can_break(ties_of(*call.first, *call.second), *call.second);
         });
}

void break_ties_of(Query* level, const std::set<AttrNumber>& outputs) {
  const List* breakers = tie_breakers(level, outputs);
  std::map<std::pair<Index, Ties>, Index> replacements;
  for (const auto& [function, window] : window_calls_of(level)) {
    const Ties ties = ties_of(*function, *window);
    if (!can_break(ties, *window)) continue;
    Index& replacement = replacements[{window->winref, ties}];
    if (replacement == 0)
      replacement = add_completed_window(level, *window, ties, breakers)->winref;
    function->winref = replacement;
  }
  // ORDER BY must begin with all the keys of DISTINCT ON, and may have listed only some of them.
  if (level->hasDistinctOn)
    level->sortClause = completed(completed(level->sortClause, level->distinctClause), breakers);
}

}  // namespace

bool break_ties(Query* query) {
  std::vector<Query*> levels;
  for (Node* node : pg::all_nodes(query)) {
    if (Query* level = NODE_AS(Query, node); level != nullptr && has_ties(level))
      levels.push_back(level);
  }
  if (levels.empty()) return false;

  NeededColumns needed = needed_columns(query);
  std::map<const Query*, std::set<AttrNumber>> outputs;
  for (const auto& [entry, depth] : pg::all_entries(query)) {
    if (entry->rtekind == RTE_SUBQUERY) outputs[entry->subquery] = needed[entry];
  }
  for (Query* level : levels)
    break_ties_of(level, outputs.contains(level) ? outputs[level] : std::set<AttrNumber>{0});
  return true;
}

bool has_open_ties(Query* level) {
  const auto calls = window_calls_of(level);
  // With grouping sets, a subtotal and a group can have the same keys, so keys cannot break their
  // tie.
  return (level->groupingSets != NIL && has_ties(level)) ||
         std::ranges::any_of(calls, [](const auto& call) {
           return ties_of(*call.first, *call.second) == Ties::stay_open;
         });
}

bool has_unsteady_subquery(Query* query) {
  return std::ranges::any_of(pg::subqueries_of(query), [](Query* subquery) {
    return std::ranges::any_of(pg::all_nodes(subquery), [](const Node* node) {
      const Aggref* call = NODE_AS(Aggref, node);
      return call != nullptr && call->aggorder == NIL && call->aggdistinct == NIL &&
             !ignores_order(call->aggfnoid, call->args);
    });
  });
}

}  // namespace late_arrival::analysis
