// The partitions of a source or mart as last seen, and the dates that each can hold.
//
// No row trigger fires when a partition is attached, detached or dropped.  After a drop its bounds
// are gone too, yet we must know which dates to mark.  So we store the list with each partition's
// dates, and compare it with the server's.
#pragma once

#include <vector>

#include "capture/layout.hpp"
#include "core/date_set.hpp"

namespace late_arrival::capture {

// The business dates that the table can hold: all of them, unless it is a partition whose bounds
// limit the business date.
DateSet dates_within_bounds(const pg::OpenTable& table, Classifier classifier);

struct StoredPartition {
  TableId id{};
  Oid table = InvalidOid;  // InvalidOid once dropped
  DateSet dates;
};

std::vector<StoredPartition> stored_partitions(TableId root);
// Whether the stored list has exactly these tables.
bool are_stored_partitions(TableId root, const std::vector<Oid>& tables);
void store_partition(TableId root, Oid table, const DateSet& dates);
void forget_partition(TableId root, TableId partition);
// The sources and marts whose stored lists include this partition.
std::vector<TableId> roots_of(TableId partition);

}  // namespace late_arrival::capture
