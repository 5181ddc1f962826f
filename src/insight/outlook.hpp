// Gathers the forecasts that a report draws for one source.
#pragma once

#include "insight/views.hpp"

namespace late_arrival::insight {

// Fills in source.outlooks, for the rows and for the columns that the mart sums, or else says why
// there are none.  The source's writes must have been read already.
void read_outlooks(const Views& views, Oid table, const Outline& outline, SourceFigures& source);

}  // namespace late_arrival::insight
