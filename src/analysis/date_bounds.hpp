// Dates that a query keeps within some days of each other, without making them equal.
//
// Each of these lets a sale bear on its own day and the six after it, and on no other:
//
//   calendar c JOIN sales s ON s.day BETWEEN c.day - 6 AND c.day
//   SELECT s.day + n FROM sales s, generate_series(0, 6) n
//   SELECT d FROM sales s, generate_series(s.day, s.day + 6, '1 day') d
#pragma once

#include <optional>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// The expressions that the scope's conditions keep near `known`.  A row whose value is near no
// value of `known` adds nothing to the result.
std::vector<Link> bounded_by(Query* query, Node* scope, const Node* known,
                             const pg::TimeZone& zone);

// The date from which the expression makes a series of dates, if it does.
std::optional<Link> start_of_series(Query* query, Node* scope, Node* expression,
                                    const pg::TimeZone& zone);

}  // namespace late_arrival::analysis
