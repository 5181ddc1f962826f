// Reading when a source's rows arrived, as the current role.  Backfill and undated rows stay out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/sources.hpp"
#include "core/chain_ladder.hpp"

namespace late_arrival::insight {

// The rows now in a table that has arrived_at: their number, or the sum of a column.
std::vector<Arrival> arrivals_in_table(const catalog::Source& source,
                                       const std::optional<std::string>& measure);

// The inserts that capture has counted.
std::vector<Arrival> counted_inserts(const catalog::Source& source);
// The same, with updates and deletes.
std::vector<Arrival> counted_writes(const catalog::Source& source);

}  // namespace late_arrival::insight
