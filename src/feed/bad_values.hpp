// Finding the value that a load could not convert.  The server's error says only what is wrong
// with it, as in: invalid input syntax for type numeric: "n/a".
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "feed/mapping.hpp"

namespace late_arrival::feed {

// Calls `load`. If it fails on a value, the error is replaced by one that names the column and the
// row's key.  The value is searched for among the origin's rows that meet `condition`, in which the
// origin is "s".  The search runs as the current role and reads only the loaded columns, so it
// shows nothing that the role could not select.
void naming_bad_value(const Mapping& mapping, const std::string& condition,
                      const std::optional<std::string>& date_order,
                      const std::function<void()>& load);

}  // namespace late_arrival::feed
