// A mart can only be kept right if its result changes when a row does, and never otherwise.
#pragma once

#include <string>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Takes a rewritten query, so that it sees through views.
void require_deterministic(Query* query, const std::string& mart);

[[noreturn]] void refuse_current_date(const std::string& mart);

// The parser turns 'today' and its kin into constants, which only the text gives away.
void require_no_clock_literals(Query* query, const std::string& text, const std::string& mart);

}  // namespace late_arrival::analysis
