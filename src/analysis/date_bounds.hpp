// Finds dates that a query keeps within some days of each other, without making them equal.
//
// In each of these, a sale affects its own day and the six after it, and no other:
//
//   calendar c JOIN sales s ON s.day BETWEEN c.day - 6 AND c.day
//   SELECT s.day + n FROM sales s, generate_series(0, 6) n
//   SELECT d FROM sales s, generate_series(s.day, s.day + 6, '1 day') d
#pragma once

#include <optional>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// The expressions that the scope's conditions keep within a fixed number of days of `known`.  In
// the first example above, c.day gives s.day.  A row whose value is near no value of `known` adds
// nothing to the result.
std::vector<Link> bounded_by(Query* query, Node* scope, const Node* known,
                             const pg::TimeZone& zone);

// If the expression is a series of dates, the date that it is made from: s.day in the last two
// examples above.
std::optional<Link> start_of_series(Query* query, Node* scope, Node* expression,
                                    const pg::TimeZone& zone);

}  // namespace late_arrival::analysis
