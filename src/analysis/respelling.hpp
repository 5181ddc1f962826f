// The forms that hidden_operators.hpp puts in place of each construct.  Their trees are only ever
// turned into text, so they lack what text does not show, such as collations.
#pragma once

#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis::respelling {

OpExpr* compare(Oid operation, void* left, void* right);

// Both take the comparison of the construct's two arguments.
Node* is_distinct(OpExpr* equals);
Node* null_if(OpExpr* equals);
// Turns CASE x WHEN y into CASE WHEN x = y.  `tests` are the comparisons of its WHEN clauses.
void make_searched(CaseExpr& choice, const std::vector<OpExpr*>& tests);
// Compares two rows with <, <=, > or >=, given that comparison for each pair of their fields.
Node* in_order(const std::vector<OpExpr*>& pairs);

// Turns (x, n) IN (S) into true IN (SELECT x = s.y AND n = s.m FROM (S) s), and likewise for ANY,
// ALL and a subquery of one row.
void move_test_inside(SubLink& link);
// Turns the result of that into EXISTS, which gives false where it gave NULL.
void make_exists(SubLink& link);

// For every join of the query and its subqueries.
void turn_using_into_on(Query* query);

}  // namespace late_arrival::analysis::respelling
