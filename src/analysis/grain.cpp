#include "analysis/grain.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"
#include "pg/table.hpp"

extern "C" {
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
}

namespace late_arrival::analysis {
namespace {

// The expression inside a conversion, a COALESCE, or a shift by a constant, which nearly always
// keep distinct values distinct.
std::vector<Node*> operands_kept_by(Node* node) {
  if (const auto* relabel = NODE_AS(RelabelType, node)) return {pg::as_node(relabel->arg)};
  if (const auto* text = NODE_AS(CoerceViaIO, node)) return {pg::as_node(text->arg)};
  if (const auto* either = NODE_AS(CoalesceExpr, node)) return pg::items_of<Node>(either->args);
  if (const auto* call = NODE_AS(FuncExpr, node)) {
    const bool is_cast =
        call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST;
    if (is_cast) return {pg::as_node(linitial(call->args))};
  }
  if (const auto* sum = NODE_AS(OpExpr, node); sum != nullptr && list_length(sum->args) == 2) {
    const std::string_view name = pg::call(get_opname, sum->opno);
    if ((name == "+" || name == "-") && IsA(lsecond(sum->args), Const)) {
      return {pg::as_node(linitial(sum->args))};
    }
  }
  return {};
}

using Matcher = std::function<bool(const Node*)>;

// The output column that is the wanted expression, or else the one that wraps it in the fewest of
// the operations above.
std::optional<AttrNumber> output_showing(Query* query, const Matcher& is_wanted) {
  std::vector<std::pair<Node*, AttrNumber>> shown;
  for (TargetEntry* target : pg::outputs_of(query)) {
    shown.emplace_back(pg::in_base_terms(query, target->expr), target->resno);
  }
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto [expression, output] = shown[i];
    if (is_wanted(expression)) return output;
    for (Node* operand : operands_kept_by(expression)) shown.emplace_back(operand, output);
  }
  return std::nullopt;
}

std::optional<Key> key_of_clause(Query* query, const List* clause) {
  Key key;
  for (auto* item : pg::items_of<SortGroupClause>(clause)) {
    const Node* wanted = pg::key_expression(query, item);
    const auto output =
        output_showing(query, [&](const Node* shown) { return pg::same_node(shown, wanted); });
    if (!output) return std::nullopt;
    key.insert(*output);
  }
  return key;
}

Key outputs_where(Query* query, const Matcher& test) {
  Key key;
  for (TargetEntry* target : pg::outputs_of(query)) {
    if (std::ranges::any_of(pg::all_nodes(target->expr), test)) key.insert(target->resno);
  }
  return key;
}

// The keys of all branches, and the columns that are constant in each branch, such as 'sale' and
// 'refund', which tell the branches apart.
std::optional<Key> key_of_union_all(Query* query, const KeyOfTable& key_of_table) {
  Key key;
  std::optional<Key> labels;
  for (const auto* entry : pg::items_of<RangeTblEntry>(query->rtable)) {
    if (entry->rtekind != RTE_SUBQUERY) continue;
    const std::optional<Key> branch = infer_key(entry->subquery, key_of_table);
    if (!branch) return std::nullopt;
    key.insert(branch->begin(), branch->end());

    Key constants;
    for (const TargetEntry* target : pg::outputs_of(entry->subquery)) {
      if (IsA(target->expr, Const) && (!labels || labels->contains(target->resno))) {
        constants.insert(target->resno);
      }
    }
    labels = constants;
  }
  if (labels) key.insert(labels->begin(), labels->end());
  return key;
}

std::optional<Key> key_of_entry(Query* query, int index, const KeyOfTable& key_of_table) {
  const RangeTblEntry* entry = rt_fetch(index, query->rtable);
  std::optional<Key> inner;
  if (entry->rtekind == RTE_SUBQUERY) inner = infer_key(entry->subquery, key_of_table);
  if (entry->rtekind == RTE_RELATION) inner = key_of_table(entry->relid);
  if (!inner) return std::nullopt;

  Key key;
  for (const AttrNumber column : *inner) {
    const auto output = output_showing(query, [&](const Node* shown) {
      const Var* var = NODE_AS(Var, shown);
      return var != nullptr && var->varlevelsup == 0 && var->varno == index &&
             var->varattno == column;
    });
    if (!output) return std::nullopt;
    key.insert(*output);
  }
  return key;
}

// Combines the keys of the joined tables whose key columns are in the output.  The first table must
// be one of them.  Any other table is assumed to be a look-up that multiplies no rows.
std::optional<Key> key_of_from_clause(Query* query, const KeyOfTable& key_of_table) {
  if (query->hasTargetSRFs) return std::nullopt;
  std::optional<Key> key;
  for (const int index : entries_in_from_clause(query)) {
    const std::optional<Key> own = key_of_entry(query, index, key_of_table);
    if (!own && !key) return std::nullopt;
    if (!key) key.emplace();
    if (own) key->insert(own->begin(), own->end());
  }
  return key;
}

}  // namespace

std::optional<Key> infer_key(Query* query, const KeyOfTable& key_of_table) {
  pg::call(check_stack_depth);
  if (const auto* operation = NODE_AS(SetOperationStmt, query->setOperations)) {
    if (operation->all) return key_of_union_all(query, key_of_table);
    return outputs_where(query, [](const Node* /*node*/) { return true; });
  }
  if (query->groupClause != NIL || query->hasAggs) {
    if (std::optional<Key> key = key_of_clause(query, query->groupClause)) {
      // GROUPING() tells a subtotal's NULL from a group's.
      key->merge(outputs_where(query, [](const Node* node) { return IsA(node, GroupingFunc); }));
      return key;
    }
    if (query->distinctClause == NIL) return std::nullopt;
  }
  if (query->distinctClause != NIL) return key_of_clause(query, query->distinctClause);
  return key_of_from_clause(query, key_of_table);
}

std::optional<Key> primary_key_of(Oid table) {
  const pg::OpenTable open{table, AccessShareLock};
  const Bitmapset* columns =
      pg::call(RelationGetIndexAttrBitmap, open.get(), INDEX_ATTR_BITMAP_PRIMARY_KEY);
  if (bms_is_empty(columns)) return std::nullopt;
  Key key;
  for (int bit = bms_next_member(columns, -1); bit >= 0; bit = bms_next_member(columns, bit)) {
    key.insert(static_cast<AttrNumber>(bit + FirstLowInvalidHeapAttributeNumber));
  }
  return key;
}

}  // namespace late_arrival::analysis
