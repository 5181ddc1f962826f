// Finds the words that make a literal depend on the clock: now, today, tomorrow and yesterday.
//
// They count only where a date or a time is read.  In '(today,"not now")', as a row of a date and
// a text, "today" counts and "now" does not.
#pragma once

#include <optional>
#include <string>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// The first such word that reading `text` as a value of `type` would meet.
std::optional<std::string> clock_word_in(const std::string& text, Oid type);

}  // namespace late_arrival::analysis
