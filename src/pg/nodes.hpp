// Reading the server's lists and node trees from C++.
#pragma once

#include <vector>

#include "pg/datum.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
}

// The node as a `type`, or null if it is anything else.
#define NODE_AS(type, node) ::late_arrival::pg::node_as<type>(node, T_##type)

namespace late_arrival::pg {

template <typename T>
T* node_as(const void* node, NodeTag tag) {
  if (node == nullptr || nodeTag(node) != tag) return nullptr;
  return static_cast<T*>(const_cast<void*>(node));
}

inline Node* as_node(void* node) { return static_cast<Node*>(node); }

template <typename T>
std::vector<T*> items_of(const List* list) {
  std::vector<T*> items;
  items.reserve(list_length(list));
  for (int i = 0; i < list_length(list); ++i) items.push_back(static_cast<T*>(list_nth(list, i)));
  return items;
}

std::vector<Oid> oids_of(const List* list);

template <typename T>
T* copy_of(const T* node) {
  return static_cast<T*>(call(copyObjectImpl, node));
}

inline Oid type_of(const void* expression) {
  return call(exprType, static_cast<const Node*>(expression));
}

inline bool same_node(const void* left, const void* right) { return call(equal, left, right); }

// These three build expressions.  null_test() tests the value itself, and never a row's fields.
Node* function_of(Oid function, Oid type, const std::vector<Node*>& arguments,
                  Oid collation = InvalidOid);
Node* constant_for(Value value);
Node* null_test(Node* value, NullTestType which);

// The value without the casts that only give it another type's name, as from varchar to text.
Node* without_relabelling(Node* value);

// Every node of an analysed tree, parents first, with subqueries and range table entries.
std::vector<Node*> all_nodes(void* tree);
// Like all_nodes() for an expression, but it does not go inside subqueries.
std::vector<Node*> own_nodes(void* expression);
// The range table entries of a query and its subqueries, each with how many levels down it is.
std::vector<std::pair<RangeTblEntry*, int>> all_entries(Query* query);
// The queries one level down: in FROM, in WITH and in expressions.
std::vector<Query*> subqueries_of(Query* query);
// The columns of a query's result.
std::vector<TargetEntry*> outputs_of(const Query* query);
// A target list with those expressions as its columns.
List* targets_for(const std::vector<Node*>& outputs);
// A copy of an expression, with some nodes replaced.  `replacement` is called on each node from the
// top down, and gives the node to put in its place, or null to keep it and go on to its children.
// It does not see inside subqueries.
Node* with_replaced(Node* expression, const std::function<Node*(Node*)>& replacement);
// A copy of a query and its subqueries.  `rewrite` gets each node after that node's children, and
// gives the node to put in its place.
Query* rewritten(Query* query, const std::function<Node*(Node*)>& rewrite);
// Replaces each reference to a column of a join, such as that of USING (id), with a reference to
// the joined table's column.  It changes the query in place.
void flatten_join_columns(Query* query);
// A copy of an expression of the query, with each reference to a GROUP BY key replaced by the key's
// expression.  Only PostgreSQL 18 and later have such references.
Node* in_ungrouped_terms(Query* query, void* expression);
// The same, with references to the columns of joins replaced as well.  The result is "in base
// terms": it refers only to tables, subqueries and functions in FROM, so that equal expressions
// have equal trees.
Node* in_base_terms(Query* query, void* expression);
// What a key of GROUP BY, DISTINCT or a window stands for, in base terms.
Node* key_expression(Query* query, SortGroupClause* key);
// Every node of a statement that has not been analysed.
std::vector<Node*> all_raw_nodes(void* tree);

}  // namespace late_arrival::pg
