// Date expressions that are evaluated, because date_expression.hpp does not understand them.
//
// There are many ways to write the start of a period: make_date(year, month, 1), or d - extract(dow
// FROM d), or a user's function.  If such an expression reads one date column and nothing else,
// evaluating it for each day shows which days belong to which period.  That is no proof, so it is
// used only to decide when a date is final, and never which rows a run reads.
#pragma once

#include <cstddef>
#include <vector>

#include "analysis/date_expression.hpp"

namespace late_arrival::analysis {

// Searches the chain, from position `first` inwards, for the first expression whose effect on the
// day is unknown or uncertain.  If that reads just one date column, the rest of the chain is
// replaced by one link to the column, with a step::Formula.  The formula will be evaluated as the
// role that is current now.
void end_with_formula(std::vector<Link>& chain, std::size_t first, const pg::TimeZone& zone,
                      DateEncoding encoding);

}  // namespace late_arrival::analysis
