// Date expressions that are evaluated, because date_expression.hpp does not understand them.
//
// There are many ways to write the start of a period: make_date(year, month, 1), or
// d - extract(dow FROM d), or a user's function.  If such an expression reads one date column and
// nothing else, running it on each day shows which days belong to which period.  That is no proof,
// so it decides when a date is final, and never which rows a run reads.
#pragma once

#include <cstddef>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// From position `first` on, finds the outermost link whose effect is unknown or in doubt.  If that
// is such an expression, the chain goes straight from it to its column.  It will be evaluated as
// the current role.
void end_with_formula(std::vector<Link>& chain, std::size_t first, const pg::TimeZone& zone,
                      DateEncoding encoding);

}  // namespace late_arrival::analysis
