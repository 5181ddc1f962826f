// Positions in a feed's sequence, as strings whose bytes sort in the order of the positions.
//
// One form serves every type.  So stored positions still compare after the column's type is
// changed, and between the feeds of a target.  Each run of letters and digits gets its length in
// front: 9 becomes "00019" and 10 becomes "000210", and the log position 0/FF comes before 0/100.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pg/sql.hpp"

namespace late_arrival::feed {

// SQL for the text of that column of `alias`.  Nothing if its type cannot be a sequence.
std::optional<std::string> position_text(const char* alias, const pg::Column& column);

// It is empty, and so comes first, only if the text is.
std::string sortable_position(std::string_view text);

}  // namespace late_arrival::feed
