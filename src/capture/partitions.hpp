// The partitions of a source or mart as last seen, and the dates that each can hold.
//
// No trigger fires when a partition comes or goes, and once it is dropped its bounds are gone too.
// So the list is stored, and compared with the server's.
#pragma once

#include <vector>

#include "capture/layout.hpp"
#include "core/date_set.hpp"

namespace late_arrival::capture {

// Everything, unless the table is a partition whose bounds limit the business date.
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
// The sources and marts that have it on their list.
std::vector<TableId> roots_of(TableId partition);

}  // namespace late_arrival::capture
