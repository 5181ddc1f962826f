// The columns that a mart's text reads from the tables and views that it names.
//
// The text that the server prints for a query has casts that fit the columns' types at the time.
// If `discount` was a smallint, the text has coalesce((discount)::integer, 0), which would round
// the values if a replacement table made it numeric.  So before the text is parsed again, the old
// and new lists of columns are compared.
#pragma once

#include <string>
#include <vector>

#include "pg/sql.hpp"

namespace late_arrival::mart {

// In order of name.  A whole row stands for all its columns.
std::vector<pg::Column> columns_named_by(const Query* definition);

// The first column whose type differs from that of the column of the same name in `before`. All
// integer types count as one, and so do text and varchar.
std::optional<std::string> first_retyped(const std::vector<pg::Column>& now,
                                         const std::vector<pg::Column>& before);

}  // namespace late_arrival::mart
