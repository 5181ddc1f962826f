// A row of a dimension as its triggers see it.  `before` is null for an insert, and `after` for a
// delete.
#pragma once

#include <optional>
#include <utility>

#include "dimension/table.hpp"
#include "pg/query.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::dimension {

std::pair<TupleTableSlot*, TupleTableSlot*> rows_in(const TriggerData& trigger);

// False also where there is no row or no such column.
bool is_true(TupleTableSlot* row, const std::optional<Column>& flag);
pg::RowValues key_in(const Table& table, TupleTableSlot* row);
bool differs(TupleTableSlot* before, TupleTableSlot* after, const Column& column);
// Whether it is an update that leaves the natural key as it was.
bool is_same_member(const Table& table, TupleTableSlot* before, TupleTableSlot* after);

// Whether the write can change which row a fact points at.  A new member of a type 1 dimension
// that takes placeholders cannot: it has no facts, or it would not be new.  The exception is a
// replicated row that replaces a placeholder.
bool remaps(const Table& table, TupleTableSlot* before, TupleTableSlot* after);

}  // namespace late_arrival::dimension
