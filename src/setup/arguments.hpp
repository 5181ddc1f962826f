// Arguments that several set-up calls take.
#pragma once

#include <string>

#include "pg/table.hpp"

namespace late_arrival::setup {

// Whether it is a date, timestamp or timestamptz column.
bool holds_times(const pg::TableColumn& column);

// The zone's name as the server spells it.  Fails if there is no such zone.
std::string time_zone_named(const std::string& name);

// Call it for a mart or a feed that was given "every".  If the library is not preloaded, it tells
// the user that no worker will run, and to call `function` instead.
void notice_if_no_worker(const char* kind, const std::string& name, const char* function);

}  // namespace late_arrival::setup
