// How far a query's window functions carry a change along the date.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// Adds the windows' reach to the chain of the query's date.  Gives the position of the innermost
// link that it changed, or nothing if some window reaches across all dates.
std::optional<std::size_t> add_window_reach(Query* query, std::vector<Link>& chain,
                                            const pg::TimeZone& zone, DateEncoding encoding);

// Where the expression stands in the chain, if it does.
std::optional<std::size_t> position_in(const std::vector<Link>& chain, const Node* expression);

}  // namespace late_arrival::analysis
