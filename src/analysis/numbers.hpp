// What an expression's arithmetic shows about its values, without evaluating it.  If price is a
// numeric(10, 2), then price * 1.5 always has three decimals.  A delta needs to know that, so that
// its sums print exactly as those of a rebuild do.
#pragma once

#include <optional>
#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// How many decimals every finite value of the expression has, if all have the same.
std::optional<int> fixed_scale_of(Node* number);

// The most decimals that a value can have, if there is a limit: 2 for CASE WHEN paid THEN price
// ELSE 0 END.
std::optional<int> greatest_scale_of(Node* number);

// A copy of an expression of the query, in which each numeric column of a subquery is replaced by
// the expression that computes it.  The result mixes levels, so it can be inspected but not run.
Node* arithmetic_behind(Query* query, Node* number);

// Parts of the expression such that it is NULL exactly when one of them is: price and quantity for
// price * quantity + 1.
std::vector<Node*> operands_of(Node* number);

}  // namespace late_arrival::analysis
