#include "dimension/changes.hpp"

#include <algorithm>

#include "capture/watch.hpp"
#include "catalog/members.hpp"
#include "dimension/facts.hpp"
#include "dimension/members.hpp"
#include "dimension/replication.hpp"
#include "dimension/written_row.hpp"
#include "journal/journal.hpp"
#include "pg/memory.hpp"
#include "pg/operators.hpp"
#include "pg/query.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::dimension {
namespace {

constexpr std::size_t kMaxListedMembers = 100'000;

// Collects the rows that one statement wrote to a dimension.
class MemberWrites {
 public:
  explicit MemberWrites(const Table& table) : table_{table} {
    pg::SettingScope::pin_formats("UTC");
  }

  void add(TupleTableSlot* before, TupleTableSlot* after) {
    if (!is_change(before, after)) return;
    ++rows_;
    for (TupleTableSlot* row : {before, after}) {
      if (row != nullptr && moves_facts(before, after)) remapped().add(keys_of(row));
    }
    note_placeholder(before, after);
  }

  // Tells the marts that the dimension changed, by a mark without copies of the rows.  It is for
  // writes that capture does not copy.
  void mark() const {
    if (rows_ == 0) return;
    const pg::Instant now = pg::clock_now();
    journal::Writer{}.append({table_.id,
                              {},
                              ChangeKind::dimension,
                              kAllDays,
                              {},
                              rows_,
                              now,
                              now,
                              pg::acting_role_name()});
  }

  MemberList take_remapped() { return std::move(remapped_); }

 private:
  bool is_change(TupleTableSlot* before, TupleTableSlot* after) const {
    return before == nullptr || after == nullptr ||
           std::ranges::any_of(table_.columns, [&](const Column& column) {
             return differs(before, after, column);
           });
  }

  bool moves_facts(TupleTableSlot* before, TupleTableSlot* after) const {
    return remaps(table_, before, after) && !is_inferring(table_.id) &&
           !(placeholder_giving_way == table_.id && is_true(before, table_.inferred));
  }

  void note_placeholder(TupleTableSlot* before, TupleTableSlot* after) const {
    const bool was_one = is_true(before, table_.inferred);
    const bool is_one = is_true(after, table_.inferred);
    const bool stays = is_same_member(table_, before, after);
    if (stays && was_one == is_one) return;
    const auto key = [&](TupleTableSlot* row) { return table_.key_json(key_in(table_, row)); };
    if (was_one && stays) {
      note_resolved(table_, before);
    } else if (was_one) {
      catalog::members::remove_placeholder(table_.id, key(before));
    }
    if (is_one) catalog::members::add_placeholder(table_.id, key(after));
  }

  pg::Value keys_of(TupleTableSlot* row) {
    pg::JsonObject object;
    const auto add = [&](const Column& column) {
      object.add(column.name, pg::JsonEncoder{column.type}.encode(pg::value_in(row, column), utc_));
    };
    std::ranges::for_each(table_.natural_key, add);
    if (table_.surrogate_key &&
        std::ranges::count(table_.config.natural_key, table_.surrogate_key->name) == 0) {
      add(*table_.surrogate_key);
    }
    return object.finish();
  }

  MemberList& remapped() {
    return deferral != nullptr && deferral->dimension == table_.id ? deferral->members : remapped_;
  }

  const Table& table_;
  pg::SettingScope formats_;
  pg::TimeZone utc_ = pg::TimeZone::named("UTC");
  std::int64_t rows_ = 0;
  MemberList remapped_;
};

// An update's old and new rows are stored in the same order.
void add_transition_rows(MemberWrites& changes, const TriggerData& trigger) {
  const pg::StoredRows before{trigger.tg_oldtable, RelationGetDescr(trigger.tg_relation)};
  const pg::StoredRows after{trigger.tg_newtable, RelationGetDescr(trigger.tg_relation)};
  const pg::ScratchContext scratch;
  for (;;) {
    TupleTableSlot* old_row = before.next();
    TupleTableSlot* new_row = after.next();
    if (old_row == nullptr && new_row == nullptr) return;
    const pg::ContextSwitch per_row = scratch.fresh();
    changes.add(old_row, new_row);
  }
}

}  // namespace

void MemberList::add(pg::Value object) {
  if (is_all_) return;
  objects_.insert(pg::json_text(object));
  is_all_ = objects_.size() > kMaxListedMembers;
  if (is_all_) objects_.clear();
}

std::optional<std::string> MemberList::json() const {
  return is_all_ ? std::nullopt : std::optional{fmt::format("[{}]", join(objects_, ","))};
}

void note_resolved(const Table& table, TupleTableSlot* row) {
  const pg::SettingScope formats;
  pg::SettingScope::pin_formats("UTC");
  catalog::members::resolve_placeholder(table.id, table.key_json(key_in(table, row)));
}

void list_placeholders(const Table& table) {
  const pg::NamedRows waiting{"waiting", {{"natural_key", JSONBOID}}};
  if (table.inferred) {
    const AsOwnerOf owner{table.oid};
    pg::run_select(pg::prepare_select(fmt::format("SELECT {} FROM {} d WHERE d.{}",
                                                  pg::columns_in("d", table.natural_key),
                                                  table.sql(), pg::quoted(table.inferred->name))),
                   pg::HeldSnapshot::latest().get(),
                   [&](TupleTableSlot& row) { waiting.add(table.key_json(pg::values_of(row))); });
  }
  catalog::members::set_placeholders(table.id, waiting);
}

// Fires after each statement.  A logical replication worker fires no statement triggers when it
// applies changes, so there this fires after each row.
SQL_FUNCTION(follow_members) {
  const TriggerData& trigger = pg::trigger_data(call);
  const std::shared_ptr<const Table> table = table_of(RelationGetRelid(trigger.tg_relation));
  if (!table || !TRIGGER_FIRED_AFTER(trigger.tg_event)) return pg::kVoid;
  if (!is_inferring(table->id)) forget_members();

  if (TRIGGER_FIRED_BY_TRUNCATE(trigger.tg_event)) {
    lock_for_remapping(table->id);
    journal::touch(table->id, DateSet::everything(), ChangeKind::dimension);
    catalog::members::remove_placeholders(table->id);
    catalog::members::forget_sightings(table->id);
    repoint_all(table->id);
    return pg::kVoid;
  }

  MemberList remapped;
  {
    MemberWrites changes{*table};
    if (TRIGGER_FIRED_FOR_ROW(trigger.tg_event)) {
      const auto [before, after] = rows_in(trigger);
      changes.add(before, after);
    } else if (!is_applying_rows()) {
      add_transition_rows(changes, trigger);
    }
    if (!capture::copies_members(trigger)) changes.mark();
    remapped = changes.take_remapped();
  }
  if (remapped.empty()) return pg::kVoid;
  lock_for_remapping(table->id);
  repoint_all(table->id, remapped.json());
  return pg::kVoid;
}

}  // namespace late_arrival::dimension
