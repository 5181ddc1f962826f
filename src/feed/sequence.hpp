// A feed's "sequence" column orders changes that have the same modification time, and a value of it
// is a "position".  This encodes positions as strings whose bytes sort in the right order.
//
// One encoding serves every type, so stored positions can still be compared after the column's type
// is changed, and between the feeds of a target.  Each run of letters and digits gets its length in
// front: 9 becomes "00019" and 10 becomes "000210", and the log position 0/FF comes before 0/100.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pg/sql.hpp"

namespace late_arrival::feed {

// SQL for the text of that column of `alias`.  Nothing if its type cannot be a sequence.
std::optional<std::string> position_text(const char* alias, const pg::Column& column);

// Encodes a position's text.  Only an empty text gives an empty result, which sorts first.
std::string sortable_position(std::string_view text);

}  // namespace late_arrival::feed
