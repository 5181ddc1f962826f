// Builds conditions that limit a scan to some business dates, in a form that indexes and partition
// pruning can use.  For a timestamp column, 12 March 2024 becomes:
//
//   sold_at >= '2024-03-12' AND sold_at < '2024-03-13'
//
// A condition always passes the rows of those dates, and may pass some others too.
#pragma once

#include "analysis/lineage.hpp"
#include "core/date_set.hpp"

namespace late_arrival::analysis {

struct DatedScan {
  TableReference scan;
  AttrNumber column;
  pg::TimeZone zone;
  DateEncoding encoding;
  // Whether the column is an integer that the query parses as a date.  to_date() accepts some
  // integers that capture classes as undated, such as 20240300.
  bool parsed_as_date = false;
};

// Null if it would let every row through.
Node* condition_for_dates(DatedScan target, const DateSet& dates);
void restrict_to_dates(DatedScan target, const DateSet& dates);
// Two arrays with an element for each day: an inclusive lower bound and an exclusive upper bound on
// the column's values that can fall on that day.
std::pair<pg::Value, pg::Value> bounds_of(DatedScan target, const std::vector<Day>& days);

}  // namespace late_arrival::analysis
