// The insight module says what a source's and a mart's history mean: how much is still to come, and
// what a controller should look at.  It only reads, and does so as the current role.
//
// For example, 12 March had 80 on the day itself and was revised to 100 a day later.  This file
// gives that as two arrivals, 80 and 20.  From the arrivals of all dates, nowcast() works out that
// today's 80 will become 100, and report() draws it.
//
//   arrivals        when a source's rows and amounts arrived (this file)
//   estimates       nowcast(), backtest(), completeness() and suggest_horizon()
//   report          report(): gathers the `figures`, by `views`, `controls`, `outline`, `outlook`
//   page            lays them out, with `summary`, `control_tables`, `status_calendar` and `parts`
//   charts          the charts, which `bar_chart` draws
//   amounts         exact sums of the figures, and how each is printed
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/sources.hpp"
#include "core/arrival.hpp"

namespace late_arrival::insight {

// The number of rows, or the sum of a column, that had arrived by `as_of`.  Updates and deletes
// count on the day that they were made.  Backfill and undated rows are left out.
std::vector<Arrival> arrivals_of(const catalog::Source& source,
                                 const std::optional<std::string>& measure, Day as_of);

// The number of inserts, updates and deletes that capture has counted.
std::vector<Arrival> counted_writes(const catalog::Source& source);

}  // namespace late_arrival::insight
