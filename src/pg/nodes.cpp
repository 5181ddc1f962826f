#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace late_arrival::pg {
namespace {

using Walker = bool (*)(Node*, void*);

// PostgreSQL 15 declares walkers and mutators without their parameters.
template <typename Result>
auto as_callback(Result (*function)(Node*, void*)) {
#if PG_VERSION_NUM >= 160000
  return function;
#else
  return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(function));
#endif
}

Node* replace_node(Node* node, void* context) {
  if (node == nullptr) return nullptr;
  const auto& replacement = *static_cast<const std::function<Node*(Node*)>*>(context);
  if (Node* other = enter([&] { return replacement(node); })) return as_node(copyObjectImpl(other));
  return expression_tree_mutator(node, as_callback(replace_node), context);
}

Node* rewrite_node(Node* node, void* context) {
  if (node == nullptr) return nullptr;
  Node* copy = IsA(node, Query) ? as_node(query_tree_mutator(castNode(Query, node),
                                                             as_callback(rewrite_node), context, 0))
                                : expression_tree_mutator(node, as_callback(rewrite_node), context);
  return enter([&] { return (*static_cast<const std::function<Node*(Node*)>*>(context))(copy); });
}

Node* flatten_in(Node* node, void* query) {
#if PG_VERSION_NUM < 160000
  return flatten_join_alias_vars(static_cast<Query*>(query), node);
#else
  return flatten_join_alias_vars(nullptr, static_cast<Query*>(query), node);
#endif
}

void collect(Node* node, void* found) {
  auto* list = static_cast<List**>(found);
  *list = lappend(*list, node);
}

bool collect_analysed(Node* node, void* found) {
  if (node == nullptr) return false;
  collect(node, found);
  if (IsA(node, RangeTblEntry)) return false;
  if (IsA(node, Query)) {
    return query_tree_walker(castNode(Query, node), as_callback(collect_analysed), found,
                             QTW_EXAMINE_RTES_BEFORE);
  }
  return expression_tree_walker(node, as_callback(collect_analysed), found);
}

bool collect_own(Node* node, void* found) {
  if (node == nullptr) return false;
  collect(node, found);
  return !IsA(node, Query) && expression_tree_walker(node, as_callback(collect_own), found);
}

bool collect_raw(Node* node, void* found) {
  if (node == nullptr) return false;
  collect(node, found);
  return raw_expression_tree_walker(node, as_callback(collect_raw), found);
}

struct EntrySearch {
  List* entries;
  List* depths;
  int depth;
};

bool collect_entries(Node* node, void* context) {
  if (node == nullptr) return false;
  auto* search = static_cast<EntrySearch*>(context);
  if (IsA(node, RangeTblEntry)) {
    search->entries = lappend(search->entries, node);
    search->depths = lappend_int(search->depths, search->depth);
    return false;
  }
  if (!IsA(node, Query)) return expression_tree_walker(node, as_callback(collect_entries), context);
  ++search->depth;
  query_tree_walker(castNode(Query, node), as_callback(collect_entries), context,
                    QTW_EXAMINE_RTES_BEFORE);
  --search->depth;
  return false;
}

std::vector<Node*> walk(Walker walker, void* tree) {
  List* found = NIL;
  call(walker, as_node(tree), static_cast<void*>(&found));
  return items_of<Node>(found);
}

}  // namespace

std::vector<Oid> oids_of(const List* list) {
  std::vector<Oid> oids;
  oids.reserve(list_length(list));
  for (int i = 0; i < list_length(list); ++i) oids.push_back(list_nth_oid(list, i));
  return oids;
}

Node* function_of(Oid function, Oid type, const std::vector<Node*>& arguments, Oid collation) {
  return call([&] {
    List* list = NIL;
    for (Node* argument : arguments) list = lappend(list, argument);
    return as_node(makeFuncExpr(function, type, list, InvalidOid, collation, COERCE_EXPLICIT_CALL));
  });
}

Node* constant_for(Value value) {
  return call([&] {
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(value.type, &length, &by_value);
    return as_node(
        makeConst(value.type, -1, InvalidOid, length, value.datum, value.is_null, by_value));
  });
}

Node* null_test(Node* value, NullTestType which) {
  NullTest* test = call([] { return makeNode(NullTest); });
  test->arg = reinterpret_cast<Expr*>(value);
  test->nulltesttype = which;
  test->location = -1;
  return as_node(test);
}

Node* without_relabelling(Node* value) {
  while (const auto* relabel = NODE_AS(RelabelType, value)) value = as_node(relabel->arg);
  return value;
}

std::vector<Query*> subqueries_of(Query* query) {
  List* found = NIL;
  call([&] { query_tree_walker(query, as_callback(collect_own), static_cast<void*>(&found), 0); });
  std::vector<Query*> subqueries;
  for (const Node* node : items_of<Node>(found)) {
    if (Query* subquery = NODE_AS(Query, node)) subqueries.push_back(subquery);
  }
  return subqueries;
}

std::vector<Node*> all_nodes(void* tree) { return walk(collect_analysed, tree); }

std::vector<Node*> own_nodes(void* expression) { return walk(collect_own, expression); }

std::vector<std::pair<RangeTblEntry*, int>> all_entries(Query* query) {
  EntrySearch search{NIL, NIL, -1};
  call(collect_entries, as_node(query), static_cast<void*>(&search));
  std::vector<std::pair<RangeTblEntry*, int>> entries;
  for (RangeTblEntry* entry : items_of<RangeTblEntry>(search.entries)) {
    entries.emplace_back(entry, list_nth_int(search.depths, static_cast<int>(entries.size())));
  }
  return entries;
}

std::vector<TargetEntry*> outputs_of(const Query* query) {
  std::vector<TargetEntry*> outputs = items_of<TargetEntry>(query->targetList);
  std::erase_if(outputs, [](const TargetEntry* target) { return target->resjunk; });
  return outputs;
}

List* targets_for(const std::vector<Node*>& outputs) {
  return call([&] {
    List* targets = NIL;
    for (Node* output : outputs) {
      const auto number = static_cast<AttrNumber>(list_length(targets) + 1);
      targets = lappend(targets,
                        makeTargetEntry(reinterpret_cast<Expr*>(output), number, nullptr, false));
    }
    return targets;
  });
}

Node* with_replaced(Node* expression, const std::function<Node*(Node*)>& replacement) {
  return call(replace_node, expression, const_cast<void*>(static_cast<const void*>(&replacement)));
}

Query* rewritten(Query* query, const std::function<Node*(Node*)>& rewrite) {
  return castNode(Query, call(rewrite_node, as_node(copy_of(query)),
                              const_cast<void*>(static_cast<const void*>(&rewrite))));
}

void flatten_join_columns(Query* query) {
  Query* original = copy_of(query);
  call([&] {
    query_tree_mutator(query, as_callback(flatten_in), original,
                       QTW_IGNORE_JOINALIASES | QTW_DONT_COPY_QUERY);
  });
}

Node* in_ungrouped_terms([[maybe_unused]] Query* query, void* expression) {
  Node* node = copy_of(as_node(expression));
#if PG_VERSION_NUM >= 180000
  if (query->hasGroupRTE) return call(flatten_group_exprs, nullptr, query, node);
#endif
  return node;
}

Node* in_base_terms(Query* query, void* expression) {
  Node* flat = call(flatten_in, in_ungrouped_terms(query, expression), static_cast<void*>(query));
#if PG_VERSION_NUM >= 160000
  // A column is the same column before and after an outer join.
  for (Node* node : all_nodes(flat)) {
    if (Var* column = NODE_AS(Var, node)) column->varnullingrels = nullptr;
  }
#endif
  return flat;
}

Node* key_expression(Query* query, SortGroupClause* key) {
  return in_base_terms(query, call(get_sortgroupclause_expr, key, query->targetList));
}

std::vector<Node*> all_raw_nodes(void* tree) { return walk(collect_raw, tree); }

}  // namespace late_arrival::pg
