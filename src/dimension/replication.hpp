// A dimension that logical replication writes to.
//
// The subscriber finds the row that a change is for by the table's replica identity, and skips the
// change in silence if there is none.  So those columns must stay as the publisher has them.
#pragma once

#include "dimension/table.hpp"

namespace late_arrival::dimension {

// Whether this process is a logical replication worker that applies changes row by row, which fires
// no statement triggers.  False during the initial copy, which does fire them.
bool is_applying_rows();

// Whether the placeholder must be deleted and the replicated row inserted, instead of filling the
// placeholder.  That is so if the row is itself a placeholder, or if the replica identity includes
// a column that filling would not copy from the row, such as the surrogate key.
bool replaces_placeholder(const Table& table, TupleTableSlot* row);

// Whether replication finds the table's rows by this column.
bool identifies_replicated_rows(const Table& table, const Column& column);

}  // namespace late_arrival::dimension
