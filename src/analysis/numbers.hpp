// What can be told about a number from the arithmetic that makes it, without doing the arithmetic.
#pragma once

#include <optional>
#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// How many decimals every finite value of the expression has, if all have the same.
std::optional<int> fixed_scale_of(Node* number);

// The most that a value can have, if there is a limit: 2 for CASE WHEN paid THEN price ELSE 0 END.
std::optional<int> greatest_scale_of(Node* number);

// An expression of the query, with the numbers that come from subqueries replaced by the arithmetic
// that makes them.  It is there to be looked at, and cannot be run.
Node* arithmetic_behind(Query* query, Node* number);

// Parts of the expression such that it is NULL exactly when one of them is.
std::vector<Node*> operands_of(Node* number);

}  // namespace late_arrival::analysis
