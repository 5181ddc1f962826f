// Finding the value that a load could not convert.  The server's error says only what is wrong
// with it, as in: invalid input syntax for type numeric: "n/a".
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "feed/mapping.hpp"

namespace late_arrival::feed {

// Runs a load.  If it fails on a value, the error names the column and the row's key.  They are
// looked for among the origin's rows that meet the condition on "s".  That is done as the current
// role and in the columns that the load reads, so it shows nothing that the role could not select.
void naming_bad_value(const Mapping& mapping, const std::string& condition,
                      const std::optional<std::string>& date_order,
                      const std::function<void()>& load);

}  // namespace late_arrival::feed
