// Builds the expressions that hidden_operators.hpp substitutes for each construct.  These trees are
// only ever turned into text, so they lack what the text does not show, such as collations.
#pragma once

#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis::respelling {

OpExpr* compare(Oid operation, void* left, void* right);

// The replacements for x IS DISTINCT FROM y and NULLIF(x, y).  Both take the comparison x = y.
Node* is_distinct(OpExpr* equals);
Node* null_if(OpExpr* equals);
// Turns CASE x WHEN y into CASE WHEN x = y.  `tests` are the comparisons of its WHEN clauses.
void make_searched(CaseExpr& choice, const std::vector<OpExpr*>& tests);
// Compares two rows with <, <=, > or >=, given that comparison for each pair of their fields.
Node* in_order(const std::vector<OpExpr*>& pairs);

// Turns (x, n) IN (S) into true IN (SELECT x = s.y AND n = s.m FROM (S) s), and likewise for ANY,
// ALL and a subquery of one row.
void move_test_inside(SubLink& link);
// Turns the result of move_test_inside() into EXISTS, which gives false where IN gave NULL.
void make_exists(SubLink& link);

// Rewrites USING and NATURAL as ON, in every join of the query and its subqueries.
void turn_using_into_on(Query* query);

}  // namespace late_arrival::analysis::respelling
