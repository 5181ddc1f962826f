// How often a source is expected to be written: the "expect_every" of track().
#pragma once

#include <optional>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog::write_intervals {

std::optional<Interval> of_source(TableId source);
// The sources that have one.
std::vector<TableId> sources();
// Gives whether anything changed.
bool save(TableId source, const std::optional<Interval>& interval);

}  // namespace late_arrival::catalog::write_intervals
