// How far a query's window functions spread a change along the date.
//
// With sum(x) OVER (ORDER BY day RANGE '6 days' PRECEDING), a change on 12 March affects 12 to 18
// March.  With a running total it affects every later day.  With PARTITION BY day it affects only
// 12 March.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// Adds each window's spread to the chain of the query's date, at the link that the window is
// ordered or partitioned by.  Gives the position of the innermost such link, or nothing if some
// window reaches across all dates.
std::optional<std::size_t> add_window_reach(Query* query, std::vector<Link>& chain,
                                            const pg::TimeZone& zone, DateEncoding encoding);

}  // namespace late_arrival::analysis
