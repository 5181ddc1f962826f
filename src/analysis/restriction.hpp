// Conditions that limit a scan to some business dates, in a form that indexes and partition
// pruning can use.  They may let other rows through as well.
#pragma once

#include "analysis/lineage.hpp"
#include "core/date_set.hpp"

namespace late_arrival::analysis {

struct DatedScan {
  TableReference scan;
  AttrNumber column;
  pg::TimeZone zone;
  DateEncoding encoding;
  // The column is an integer that the query reads as a date, more leniently than capture does.
  bool parsed_as_date = false;
};

// Null if it would let every row through.
Node* condition_for_dates(DatedScan target, const DateSet& dates);
void restrict_to_dates(DatedScan target, const DateSet& dates);
// Two arrays: for each day, the least value that can fall on it, and one above all that can.
std::pair<pg::Value, pg::Value> bounds_of(DatedScan target, const std::vector<Day>& days);

}  // namespace late_arrival::analysis
