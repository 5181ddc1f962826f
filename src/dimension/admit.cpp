// The BEFORE ROW trigger on a dimension.  It takes the lock that the write needs (see table.hpp).
// If the row being inserted is the real row of a member that has a placeholder, it updates the
// placeholder with the row's values and skips the insert.

#include <algorithm>

#include "core/scoped_value.hpp"
#include "dimension/changes.hpp"
#include "dimension/members.hpp"
#include "dimension/replication.hpp"
#include "dimension/written_row.hpp"
#include "pg/operators.hpp"

extern "C" {
#include "access/sysattr.h"
#include "utils/rls.h"
}

namespace late_arrival::dimension {
namespace {

pg::Result run(const std::string& text, std::span<const pg::Value> parameters) {
  return pg::execute({pg::lasting(text), pg::HeldSnapshot::latest().get(), true}, parameters);
}

// A condition that selects one member's rows from the alias "d".  The statement's first parameters
// must be the natural key.
std::string is_of_member(const Table& table) {
  std::vector<std::string> conditions;
  conditions.reserve(table.natural_key.size());
  for (const Column& column : table.natural_key) {
    conditions.push_back(
        pg::equals(fmt::format("(${}::{})", conditions.size() + 1, pg::type_name(column.type)),
                   column.type, "d." + pg::quoted(column.name), column.type));
  }
  return join(conditions, " AND ");
}

// Updates the placeholder with the row's values, and returns whether there was one to update.  The
// placeholder keeps its surrogate key, so facts and foreign keys that refer to it stay valid.
bool overwrite_placeholder(const Table& table, TupleTableSlot* row) {
  const Column& flag = table.inferred.value();
  pg::RowValues values = key_in(table, row);
  std::vector<std::string> assignments{pg::quoted(flag.name) + " = false"};
  for (const Column& column : table.columns) {
    if (column.generated || column.is_identity || column.name == flag.name ||
        table.survives_filling(column))
      continue;
    values.push_back(pg::value_in(row, column));
    assignments.push_back(fmt::format("{} = ${}::{}", pg::quoted(column.name), values.size(),
                                      pg::type_name(column.type)));
  }
  const std::string update =
      fmt::format("UPDATE {} d SET {} WHERE d.{} AND {}", table.sql(), join(assignments, ", "),
                  pg::quoted(flag.name), is_of_member(table));
  return run(update, values).processed() > 0;
}

// Returns whether the row's member had a placeholder, which has then been filled.
bool fill_placeholder(const Table& table, TupleTableSlot* row) {
  const bool has_policies = pg::call(check_enable_rls, table.oid, InvalidOid, true) == RLS_ENABLED;
  std::optional<AsOwnerOf> owner{std::in_place, table.oid};
  const std::vector<bool> flags =
      run(fmt::format("SELECT d.{} IS TRUE FROM {} d WHERE {}",
                      pg::quoted(table.inferred.value().name), table.sql(), is_of_member(table)),
          key_in(table, row))
          .column<bool>();
  if (std::ranges::count(flags, true) == 0) return false;

  // The insert will be skipped, so no row security policy checks it.  Run the update as the writer
  // instead of the owner, so that the policies check the update.
  if (has_policies) owner.reset();
  const ScopedValue keeps_facts{placeholder_giving_way,
                                flags.size() == 1 ? std::optional{table.id} : std::nullopt};
  if (overwrite_placeholder(table, row)) return true;
  if (!has_policies) return false;
  throw pg::Error{
      ERRCODE_INSUFFICIENT_PRIVILEGE,
      fmt::format("row-level security does not allow filling this placeholder of dimension \"{}\"",
                  pg::name_of(table.oid).name)}
      .hint("The role needs a policy that lets it update the placeholder.");
}

// Deletes a placeholder so that a replicated row can take its natural key.  The delete repoints no
// facts: the write of `successor` does that.
void remove_placeholder(const Table& table, TupleTableSlot* successor) {
  if (!is_true(successor, table.inferred)) note_resolved(table, successor);
  const AsOwnerOf owner{table.oid};
  const ScopedValue keeps_facts{placeholder_giving_way, std::optional{table.id}};
  run(fmt::format("DELETE FROM {} d WHERE d.{} AND {}", table.sql(),
                  pg::quoted(table.inferred.value().name), is_of_member(table)),
      key_in(table, successor));
}

// Whether an UPDATE turns a placeholder into a real row.  It does if it sets an attribute and does
// not set the placeholder flag itself.
bool resolves_placeholder(const Table& table, const TriggerData& trigger) {
  if (!is_true(trigger.tg_trigslot, table.inferred) ||
      bms_is_member(table.inferred.value().number - FirstLowInvalidHeapAttributeNumber,
                    trigger.tg_updatedcols)) {
    return false;
  }
  return std::ranges::any_of(table.attributes(), [&](const Column& column) {
    return bms_is_member(column.number - FirstLowInvalidHeapAttributeNumber,
                         trigger.tg_updatedcols);
  });
}

HeapTuple as_real_row(const Table& table, const TriggerData& trigger, HeapTuple tuple) {
  int number = table.inferred.value().number;
  Datum value = BoolGetDatum(false);
  bool is_null = false;
  return pg::call(heap_modify_tuple_by_cols, tuple, RelationGetDescr(trigger.tg_relation), 1,
                  &number, &value, &is_null);
}

}  // namespace

SQL_FUNCTION(admit_member) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_BEFORE | TRIGGER_EVENT_ROW);
  const auto [before, after] = rows_in(trigger);
  HeapTuple tuple =
      before != nullptr && after != nullptr ? trigger.tg_newtuple : trigger.tg_trigtuple;
  const std::shared_ptr<const Table> table = table_of(RelationGetRelid(trigger.tg_relation));
  if (!table || is_inferring(table->id)) return PointerGetDatum(tuple);

  if (remaps(*table, before, after)) {
    lock_for_remapping(table->id);
  } else if (before == nullptr) {
    lock_for_new_members(table->id);
  }
  forget_members();
  if (!table->inferred || after == nullptr) return PointerGetDatum(tuple);

  if (before != nullptr) {
    // A replicated update changes the natural key.  The publisher cannot know that a placeholder
    // has the new key here, and a unique violation would stop replication.
    if (is_applying_rows() && !is_true(before, table->inferred) &&
        !is_same_member(*table, before, after))
      remove_placeholder(*table, after);
    return PointerGetDatum(
        resolves_placeholder(*table, trigger) ? as_real_row(*table, trigger, tuple) : tuple);
  }
  if (replaces_placeholder(*table, after)) {
    remove_placeholder(*table, after);
  } else if (!is_true(after, table->inferred) && fill_placeholder(*table, after)) {
    return PointerGetDatum(nullptr);
  }
  const bool needs_flag = pg::value_in(after, *table->inferred).is_null &&
                          !identifies_replicated_rows(*table, *table->inferred);
  return PointerGetDatum(needs_flag ? as_real_row(*table, trigger, tuple) : tuple);
}

}  // namespace late_arrival::dimension
