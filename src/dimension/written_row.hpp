// Questions that a dimension's triggers ask about a written row.  Throughout, `before` is null for
// an insert, and `after` is null for a delete.
#pragma once

#include <optional>
#include <utility>

#include "dimension/table.hpp"
#include "pg/query.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::dimension {

// The rows `before` and `after` of a row trigger.
std::pair<TupleTableSlot*, TupleTableSlot*> rows_in(const TriggerData& trigger);

// Whether a boolean column is true in the row.  False if there is no row or no such column.
bool is_true(TupleTableSlot* row, const std::optional<Column>& flag);
pg::RowValues key_in(const Table& table, TupleTableSlot* row);
bool differs(TupleTableSlot* before, TupleTableSlot* after, const Column& column);
// Whether it is an update that leaves the natural key as it was.
bool is_same_member(const Table& table, TupleTableSlot* before, TupleTableSlot* after);

// Whether the write can change which row some fact should point at.  An insert into a type 1
// dimension that takes placeholders cannot: if any fact had that natural key, the member would
// already have a row.  The exception is a replicated row that replaces a placeholder.
bool remaps(const Table& table, TupleTableSlot* before, TupleTableSlot* after);

}  // namespace late_arrival::dimension
