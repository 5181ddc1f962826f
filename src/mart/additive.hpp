// Which of a mart's figures are sums and counts.
//
// If a late sale raises sum(amount) by 25, those 25 can be added to another row, or to the
// differences of other rows, and the result still means something.  If it raises avg(amount) by
// 0.4, they cannot.
#pragma once

#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::mart {

// The positions in plan.shape().columns(), in order, of the numeric measures that are additive:
//
//   sum(x), count(x) or count(*), with or without FILTER, but without DISTINCT or OVER
//   a + b, a - b, -a, a * 100, a / 100, round(a, 2), coalesce(a, 0) or a cast to a number type,
//     where a and b are additive
//   an additive column of a subquery, a view, a WITH query or another mart
//   a column of UNION ALL that is additive, 0 or NULL in each branch, and additive in one
//
// Fails if a column comes from another mart, and that one is broken.
std::vector<int> additive_measures(const MartPlan& plan);

}  // namespace late_arrival::mart
