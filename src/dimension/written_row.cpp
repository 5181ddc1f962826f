#include "dimension/written_row.hpp"

#include <algorithm>

#include "dimension/replication.hpp"
#include "pg/operators.hpp"

namespace late_arrival::dimension {

std::pair<TupleTableSlot*, TupleTableSlot*> rows_in(const TriggerData& trigger) {
  if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) return {nullptr, trigger.tg_trigslot};
  return {trigger.tg_trigslot,
          TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) ? trigger.tg_newslot : nullptr};
}

bool is_true(TupleTableSlot* row, const std::optional<Column>& flag) {
  if (row == nullptr || !flag) return false;
  const pg::Value value = pg::value_in(row, *flag);
  return !value.is_null && DatumGetBool(value.datum);
}

pg::RowValues key_in(const Table& table, TupleTableSlot* row) {
  pg::RowValues key;
  for (const Column& column : table.natural_key) key.push_back(pg::value_in(row, column));
  return key;
}

bool differs(TupleTableSlot* before, TupleTableSlot* after, const Column& column) {
  return !pg::is_identical(pg::value_in(before, column), pg::value_in(after, column));
}

bool is_same_member(const Table& table, TupleTableSlot* before, TupleTableSlot* after) {
  return before != nullptr && after != nullptr &&
         std::ranges::none_of(table.natural_key,
                              [&](const Column& column) { return differs(before, after, column); });
}

bool remaps(const Table& table, TupleTableSlot* before, TupleTableSlot* after) {
  if (before == nullptr)
    return table.valid_from || !table.inferred || replaces_placeholder(table, after);
  if (after == nullptr) return true;
  const auto changed = [&](const Column& column) { return differs(before, after, column); };
  return !is_same_member(table, before, after) ||
         (table.surrogate_key && changed(*table.surrogate_key)) ||
         (table.valid_from && changed(*table.valid_from));
}

}  // namespace late_arrival::dimension
