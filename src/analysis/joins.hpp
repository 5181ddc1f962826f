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
// The same for "<", "<=", ">" and ">=" between dates or timestamps.
struct Inequality {
  Node* known;
  Node* other;
  bool is_other_less;
  bool is_strict;
};
std::vector<Inequality> date_inequalities(Query* query, Node* scope);
// The comparisons of dates or timestamps that the level's WHERE and ON require, as they stand in
// it.
std::vector<OpExpr*> date_comparisons(Query* query);

// Those of values that can be listed, each with the scope whose unmatched rows it drops.
std::vector<std::pair<Equality, Node*>> key_equalities(Query* query);

// "known IN (SELECT member ...)", where a result of NULL counts as false.
struct Membership {
  Node* known;
  Query* subquery;
  Node* member;
};
std::vector<Membership> key_memberships(Query* query);

// The two operands of a FULL JOIN's equality, each with its side of the join.
using JoinSides = std::vector<std::pair<Node*, Node*>>;
// For COALESCE(a, b) over a FULL JOIN on a = b, where those are dates or keys.
JoinSides sides_of_full_join(Query* query, Node* scope, Node* expression);
JoinSides key_sides_of_full_join(Query* query, Node* scope, Node* expression);
// For each equality of each FULL JOIN whose rows no other join replaces with NULLs.
std::vector<JoinSides> keys_of_full_joins(Query* query);

// What the level requires of the entry's rows, whatever they are joined to.  Null if nothing.
Node* condition_on_entry(Query* query, int entry);

// Makes the query read only those rows of the entry that satisfy the condition.
void restrict_entry(Query* query, int entry, Node* condition);

}  // namespace late_arrival::analysis
