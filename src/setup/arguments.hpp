// Arguments that several set-up calls take.
#pragma once

#include <string>

#include "pg/table.hpp"

namespace late_arrival::setup {

// Whether it is a date, timestamp or timestamptz column.
bool holds_times(const pg::TableColumn& column);

// The zone's name as the server spells it.  Fails if there is no such zone.
std::string time_zone_named(const std::string& name);

// For a mart or a feed that was given "every".  `function` does the worker's job by hand.
void notice_if_no_worker(const char* kind, const std::string& name, const char* function);

}  // namespace late_arrival::setup
