// Whether grouping sets or DISTINCT ON combine rows of different dates.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// Whether some grouping set leaves the expression out.  The grand total of ROLLUP (day) has a NULL
// day, and adds up the rows of all dates.
bool is_null_in_subtotals(Query* query, Node* expression, const pg::TimeZone& zone);

// Finds a GROUP BY key in which a subtotal's NULL cannot be told from a real NULL.  With ROLLUP
// (category), the subtotal of all categories looks like the group whose category is NULL.  Gives
// the key's name, or "" if it has none.
std::optional<std::string> column_with_ambiguous_nulls(Query* query, const pg::TimeZone& zone);

// Whether one of the DISTINCT ON keys is a link of the date's chain.  If so, it only ever chooses
// among rows of the same date.
bool is_distinct_on(Query* query, const std::vector<Link>& chain, const pg::TimeZone& zone);

}  // namespace late_arrival::analysis
