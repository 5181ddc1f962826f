// The columns that a mart's text reads from the tables and views that it names.
//
// The server's text of a query fits the types that those had.  If `discount` was a smallint, it
// reads coalesce((discount)::integer, 0), which would round a numeric.  So before that text is read
// again, these lists tell whether it can still be trusted.
#pragma once

#include <string>
#include <vector>

#include "pg/sql.hpp"

namespace late_arrival::mart {

// In order of name.  A whole row stands for all its columns.
std::vector<pg::Column> columns_named_by(const Query* definition);

// The first column whose type is not, and cannot pass for, one that a column of its name had
// before.
std::optional<std::string> first_retyped(const std::vector<pg::Column>& now,
                                         const std::vector<pg::Column>& before);

}  // namespace late_arrival::mart
