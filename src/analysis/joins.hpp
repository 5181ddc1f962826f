// What the joins of one query level say about its rows.  A scope is a node of the join tree.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// In the order in which they were written.
std::vector<int> entries_in_from_clause(Query* query);

// Whether an outer join within the scope can replace the range table entry with NULLs.
bool is_nullable(Node* scope, int entry);

// In every row that has both, `other` equals `known`; and a row of `other`'s table that is equal to
// no `known` adds nothing to the result.
struct Equality {
  Node* known;
  Node* other;
};

std::vector<Equality> date_equalities(Query* query, Node* scope);
std::vector<Equality> key_equalities(Query* query);

// For COALESCE(a, b) over a FULL JOIN on a = b: each operand, with its side of the join.
std::vector<std::pair<Node*, Node*>> sides_of_full_join(Query* query, Node* scope,
                                                        Node* expression);

// Makes the query read only those rows of the entry that satisfy the condition.
void restrict_entry(Query* query, int entry, Node* condition);

}  // namespace late_arrival::analysis
