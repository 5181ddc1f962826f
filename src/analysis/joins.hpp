// What the join tree and the conditions of one query level say about its rows.  A scope is a node
// of the join tree, with everything under it.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// The range table indexes of the items in FROM, in the order in which they were written.
std::vector<int> entries_in_from_clause(Query* query);

// Whether an outer join within the scope can replace the range table entry with NULLs.
bool is_nullable(Node* scope, int entry);

// A condition "known = other" that lets a filter on `known` be applied to `other` too.  That needs
// two things: the values are equal in every joined row that has both, and a row whose `other`
// equals no `known` adds nothing to the result.
//
// "a JOIN b ON a.day = b.day" gives an Equality in each direction.  "a LEFT JOIN b" gives only the
// one in which a.day is `known`, because unmatched rows of a stay in the result.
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
// The comparisons of dates or timestamps that the level's WHERE and ON require.  These are the
// query's own nodes, not copies, so the caller can change them in place.
std::vector<OpExpr*> date_comparisons(Query* query);

// The equalities between keys of any type that are_comparable_keys() accepts.  Each comes with the
// scope whose unmatched rows it drops.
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
// If the expression is COALESCE(a, b) over a FULL JOIN on a = b, these give a and b with their
// sides, and otherwise nothing.  The first function is for dates, and the second for keys.
JoinSides sides_of_full_join(Query* query, Node* scope, Node* expression);
JoinSides key_sides_of_full_join(Query* query, Node* scope, Node* expression);
// The sides of each key equality of each FULL JOIN, unless that join is on the optional side of
// another.
std::vector<JoinSides> keys_of_full_joins(Query* query);

// The conditions that read only this entry, and that its rows must meet to count at all, such as
// "s.amount > 0".  Null if there are none.
Node* condition_on_entry(Query* query, int entry);

// Makes the query read only those rows of the entry that satisfy the condition.
void restrict_entry(Query* query, int entry, Node* condition);

}  // namespace late_arrival::analysis
