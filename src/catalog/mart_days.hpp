// For a mart whose query uses current_date: the value that current_date had in its last run.
#pragma once

#include <optional>

#include "core/calendar.hpp"
#include "core/ids.hpp"
#include "pg/session.hpp"

namespace late_arrival::catalog::mart_days {

std::optional<Day> of_mart(TableId mart, const pg::HeldSnapshot& snapshot);
// Needs the mart's lock.
void save(TableId mart, Day today);
void forget(TableId mart);

}  // namespace late_arrival::catalog::mart_days
