// How the keys of GROUP BY and DISTINCT ON bear on a date expression.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// Whether grouping sets make the expression NULL in a subtotal, whatever the dates under it.
bool is_null_in_subtotals(Query* query, Node* expression, const pg::TimeZone& zone);

// A key in which a subtotal's NULL cannot be told from a group's own: its name, or "" if it has
// none. With ROLLUP (category), the subtotal of all categories looks like the group of a NULL
// category.
std::optional<std::string> column_with_ambiguous_nulls(Query* query, const pg::TimeZone& zone);

// Whether DISTINCT ON chooses only among rows on which the chain has one value.
bool is_distinct_on(Query* query, const std::vector<Link>& chain, const pg::TimeZone& zone);

}  // namespace late_arrival::analysis
