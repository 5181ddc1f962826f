// A dimension that logical replication writes to.
//
// The subscriber finds the row that a change is for by the table's replica identity, and skips the
// change in silence if there is none.  So those columns must stay as the publisher has them.
#pragma once

#include "dimension/table.hpp"

namespace late_arrival::dimension {

// Whether this process applies changes, which fires no statement triggers.  The initial copy does.
bool is_applying_rows();

// Whether a replicated row must take its placeholder's place instead of filling it: filling would
// change its replica identity, or it is a placeholder itself.
bool replaces_placeholder(const Table& table, TupleTableSlot* row);

// Whether replication finds the table's rows by this column.
bool identifies_replicated_rows(const Table& table, const Column& column);

}  // namespace late_arrival::dimension
