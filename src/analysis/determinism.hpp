// Refuses a query whose result can change when no row does, such as one that calls now() or
// random().  Runs follow changes to rows, so they could not keep such a mart correct.
#pragma once

#include <string>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Takes a rewritten query, so that it sees through views.
void require_deterministic(Query* query, const std::string& mart);

[[noreturn]] void refuse_current_date(const std::string& mart);

// Refuses literals such as 'today'::date.  The parser has already turned them into fixed dates, so
// this looks for them in the query's text.
void require_no_clock_literals(Query* query, const std::string& text, const std::string& mart);

}  // namespace late_arrival::analysis
