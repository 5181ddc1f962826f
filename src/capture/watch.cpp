#include "capture/watch.hpp"

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <span>

#include "capture/attached_rows.hpp"
#include "capture/sound_partitions.hpp"
#include "catalog/store.hpp"
#include "journal/journal.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
}

namespace late_arrival::capture {
namespace {

constexpr const char* kOnInsert = "WHEN (note_insert(NEW.ctid))";
constexpr const char* kOnUpdate = "WHEN (note_update(OLD.ctid, NEW.ctid))";
constexpr const char* kCopyInsert = "late_arrival_copy_insert";
constexpr const char* kCopyUpdate = "late_arrival_copy_update";
constexpr const char* kCopyDelete = "late_arrival_copy_delete";

std::span<const ::Trigger> triggers_on(const pg::OpenTable& table) {
  const TriggerDesc* all = table.get()->trigdesc;
  if (all == nullptr) return {};
  return {all->triggers, static_cast<std::size_t>(all->numtriggers)};
}

bool runs_our_function(const ::Trigger& trigger) {
  return pg::call(get_func_namespace, trigger.tgfoid) == catalog::store::schema();
}

const ::Trigger* our_trigger(const pg::OpenTable& table, std::string_view name) {
  const std::span<const ::Trigger> present = triggers_on(table);
  const auto found = std::ranges::find(present, name, &::Trigger::tgname);
  return found != present.end() && runs_our_function(*found) ? &*found : nullptr;
}

bool always_fires(const ::Trigger* trigger) {
  return trigger != nullptr && trigger->tgenabled == TRIGGER_FIRES_ALWAYS;
}

void drop_triggers(Oid oid) {
  std::vector<std::string> names;
  {
    const pg::OpenTable table{oid, ShareRowExclusiveLock};
    for (const ::Trigger& trigger : triggers_on(table)) {
      if (!trigger.tgisclone && runs_our_function(trigger)) names.emplace_back(trigger.tgname);
    }
  }
  for (const std::string& name : names) {
    catalog::store::run_ddl(
        fmt::format("DROP TRIGGER {} ON {}", pg::quoted(name), pg::name_of(oid).sql()));
  }
}

void enable_always(Oid table, const char* trigger) {
  catalog::store::run_ddl(
      fmt::format("ALTER TABLE {} ENABLE ALWAYS TRIGGER {}", pg::name_of(table).sql(), trigger));
}

std::string columns_of(const char* row, std::initializer_list<std::optional<std::string>> names) {
  std::string list;
  for (const std::optional<std::string>& name : names) {
    if (name) list += fmt::format(", {}.{}", row, pg::quoted(*name));
  }
  return list;
}

struct Obstacle {
  std::string detail;
  const char* hint;
};

// Distributed, reference and Citus-managed local tables all keep their rows in shards.
bool is_citus_table(Oid table) {
  return OidIsValid(pg::call(get_relname_relid, "pg_dist_partition", PG_CATALOG_NAMESPACE)) &&
         !catalog::store::run("SELECT FROM pg_dist_partition WHERE logicalrelid::oid = $1", table)
              .empty();
}

std::optional<Obstacle> obstacle_in(const pg::OpenTable& table) {
  const auto it = [&](const char* what) { return fmt::format("\"{}\" {}.", table.name(), what); };
  const FormData_pg_class& form = table.form();
  if (form.relkind != RELKIND_RELATION && form.relkind != RELKIND_PARTITIONED_TABLE) {
    return Obstacle{it("is not an ordinary table, so no trigger sees its changes"),
                    "Use the tables behind it, or track it with capture => 'watermark'."};
  }
  if (IsSystemRelation(table.get()) || form.relnamespace == catalog::store::schema()) {
    return Obstacle{it("is a system table"), "Load its rows into a table of your own."};
  }
  if (form.relpersistence != RELPERSISTENCE_PERMANENT) {
    return Obstacle{it("is temporary or unlogged, so it can be emptied without a trace"),
                    "Use a logged table."};
  }
  if (is_citus_table(table.oid())) {
    return Obstacle{it("is a Citus table, so its triggers would fire on its shards"),
                    "Track it with capture => 'watermark'."};
  }
  if (form.relkind == RELKIND_RELATION &&
      pg::call(find_inheritance_children, table.oid(), NoLock) != NIL) {
    return Obstacle{it("has inheritance children, which do not fire its triggers"),
                    "Use declarative partitioning."};
  }
  return std::nullopt;
}

std::optional<std::string> fault_in_date_type(const catalog::Source& source) {
  const pg::OpenTable table{source.table, AccessShareLock};
  const AttrNumber column =
      pg::call(get_attnum, source.table, source.config.business_date.value_or("").c_str());
  if (column == InvalidAttrNumber) return std::nullopt;
  const Oid type = pg::call(get_atttype, source.table, column);
  if (pg::date_type_of(type)) return std::nullopt;
  return fmt::format(R"(Business date "{}" of table "{}" has type {}, which holds no dates.)",
                     source.config.business_date.value_or(""), table.name(),
                     pg::call(format_type_be, type));
}

}  // namespace

// BEFORE triggers fire in the order of their names.  Ours begin with "zz", so that they see the row
// as the user's triggers have left it.
Watch::Watch(const catalog::Source& source)
    : id_{source.id}, table_{source.table}, source_{source} {
  if (source.config.polling) return;
  if (source.is_dimension) {
    triggers_ = {
        {"late_arrival_insert", "follow_members", "AFTER INSERT", false, "",
         "REFERENCING NEW TABLE AS added"},
        {"late_arrival_update", "follow_members", "AFTER UPDATE", false, "",
         "REFERENCING OLD TABLE AS removed NEW TABLE AS added"},
        {"late_arrival_delete", "follow_members", "AFTER DELETE", false, "",
         "REFERENCING OLD TABLE AS removed"},
        {"late_arrival_truncate", "follow_members", "AFTER TRUNCATE", false},
        {"late_arrival_replicate", "follow_members", "AFTER INSERT OR UPDATE OR DELETE", true,
         "WHEN (is_replicating())"},
        {"zz_late_arrival_member", "admit_member", "BEFORE INSERT OR UPDATE OR DELETE", true},
        {kCopyInsert, "write_marks", "AFTER INSERT", true, kOnInsert, "", true},
        {kCopyUpdate, "write_marks", "AFTER UPDATE", true, kOnUpdate, "", true},
        {kCopyDelete, "write_marks", "AFTER DELETE", true, "WHEN (note_delete(OLD.ctid))", "",
         true},
    };
    return;
  }

  const catalog::SourceConfig& config = source.config;
  // The server parses a WHEN clause again for each statement, so the insert and update clauses are
  // kept short.  The delete clause names the date columns although it does not use them: the
  // dependency stops anyone from dropping those columns.
  const std::string dates =
      columns_of("OLD", {config.business_date, config.arrived_at, config.modified_at});
  triggers_ = {
      {"late_arrival_insert", "write_marks", "AFTER INSERT", true, kOnInsert},
      {"late_arrival_update", "write_marks", "AFTER UPDATE", true, kOnUpdate},
      {"late_arrival_delete", "write_marks", "AFTER DELETE", true,
       fmt::format("WHEN (note_delete(OLD.ctid{}))", dates)},
      {"late_arrival_truncate", "capture_truncate", "AFTER TRUNCATE", false},
  };
  if (!catalog::store::awaits_update()) {
    triggers_.push_back(
        {"late_arrival_count", "count_truncated", "BEFORE TRUNCATE", false, "", "", true});
  }
  if (config.class_column || config.lag_column) {
    triggers_.push_back({"zz_late_arrival_stamp", "stamp_row", "BEFORE INSERT", true});
  }
  if (source.has_links) {
    triggers_.push_back({"zz_late_arrival_link", "resolve_fact", "BEFORE INSERT OR UPDATE", true});
    triggers_.push_back({"late_arrival_lock", "lock_members", "BEFORE UPDATE OR DELETE", false});
  }
}

Watch::Watch(const catalog::Mart& mart)
    : id_{mart.id},
      table_{mart.table},
      triggers_{{"late_arrival_guard", "guard_mart",
                 "BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE", false}} {}

bool Watch::is_our_trigger(std::string_view name) {
  return name.starts_with("late_arrival_") || name.starts_with("zz_late_arrival_");
}

void Watch::create_triggers(Oid table) const {
  for (const Trigger& trigger : triggers_) {
    if (trigger.per_row && table != table_) continue;
    catalog::store::run_ddl(
        fmt::format("CREATE OR REPLACE TRIGGER {} {} ON {} {} FOR EACH {} {} EXECUTE FUNCTION {}()",
                    trigger.name, trigger.events, pg::name_of(table).sql(), trigger.referencing,
                    trigger.per_row ? "ROW" : "STATEMENT", trigger.condition, trigger.function));
    enable_always(table, trigger.name);
  }
}

DateSet Watch::dates_of(const pg::OpenTable& partition) const {
  if (!source_) return DateSet::everything();
  // The rows of a partitioned table are in its own partitions, which are on the list too.
  if (partition.form().relkind == RELKIND_PARTITIONED_TABLE) return {};
  return dates_within_bounds(partition, Classifier{*source_, partition});
}

void Watch::install() const {
  remove(id_, table_);
  for (const Oid member : pg::with_descendants(table_)) {
    create_triggers(member);
    if (member != table_) store_partition(id_, member, dates_of(pg::OpenTable{member, NoLock}));
  }
}

bool Watch::is_outdated() const {
  const pg::OpenTable table{table_, AccessShareLock};
  const auto is_lacking = [&](const Trigger& wanted) {
    return wanted.is_optional && !always_fires(our_trigger(table, wanted.name));
  };
  return std::ranges::any_of(triggers_, is_lacking) ||
         std::ranges::any_of(triggers_on(table), [](const ::Trigger& trigger) {
           return runs_our_function(trigger) &&
                  std::string_view{pg::call(get_func_name, trigger.tgfoid)} == "capture_row";
         });
}

void Watch::renew_if_idle() const {
  if (!is_outdated() || fault()) return;
  const std::vector<Oid> members = pg::with_descendants(table_);
  const auto busy = std::ranges::find_if(members, [](Oid member) {
    return !pg::call(ConditionalLockRelationOid, member, ShareRowExclusiveLock);
  });
  if (busy == members.end()) return create_triggers(table_);
  for (const Oid locked : std::span{members.begin(), busy})
    pg::unlock_table(locked, ShareRowExclusiveLock);
}

void Watch::remove(TableId id, Oid table) {
  if (OidIsValid(table)) {
    pg::lock_table(table, ShareRowExclusiveLock);
    for (const Oid member : pg::with_descendants(table)) drop_triggers(member);
  }
  for (const StoredPartition& partition : stored_partitions(id)) forget_partition(id, partition.id);
}

void Watch::inspect_triggers(const pg::OpenTable& table, bool is_new, Drift& drift) const {
  for (const Trigger& wanted : triggers_) {
    if (is_new && !wanted.per_row) continue;
    const ::Trigger* found = our_trigger(table, wanted.name);
    const char* state = nullptr;
    if (found == nullptr) {
      state = "missing";
    } else if (found->tgenabled == TRIGGER_FIRES_ON_ORIGIN) {
      drift.origin_only.emplace_back(table.oid(), wanted.name);
    } else if (found->tgenabled != TRIGGER_FIRES_ALWAYS) {
      state = "disabled";
    }
    if (state != nullptr && !wanted.is_optional && !drift.fault) {
      drift.fault =
          fmt::format(R"(Trigger "{}" on table "{}" is {}.)", wanted.name, table.name(), state);
    }
  }
}

// ATTACH and DETACH CONCURRENTLY can commit at any moment.  If we read the server's list first, a
// partition attached between the two reads would be only on our stored list, and would look
// detached.  So the stored list is read first.
Watch::Drift Watch::compare_partitions() const {
  Drift drift;
  if (pg::OpenTable{table_, AccessShareLock}.form().relkind != RELKIND_PARTITIONED_TABLE) {
    return drift;
  }
  const std::vector<StoredPartition> stored = stored_partitions(id_);
  const std::vector<Oid> members =
      pg::oids_of(pg::call(find_all_inheritors, table_, NoLock, nullptr));
  const boost::container::flat_set<Oid> current{members.begin(), members.end()};
  boost::container::flat_set<Oid> listed{table_};
  for (const StoredPartition& partition : stored) {
    listed.insert(partition.table);
    if (!current.contains(partition.table)) drift.removed.push_back(partition);
  }
  std::ranges::copy_if(members, std::back_inserter(drift.added),
                       [&](Oid member) { return !listed.contains(member); });
  return drift;
}

bool Watch::are_partitions_sound() const {
  if (pg::OpenTable{table_, AccessShareLock}.form().relkind != RELKIND_PARTITIONED_TABLE)
    return false;
  std::vector<std::string> names;
  names.reserve(triggers_.size());
  for (const Trigger& trigger : triggers_) {
    if (!trigger.is_optional) names.emplace_back(trigger.name);
  }
  return partitions_look_sound(id_, table_, names);
}

Watch::Drift Watch::inspect() const {
  const bool skips_partitions = are_partitions_sound();
  const std::vector<Oid> members =
      skips_partitions ? std::vector{table_} : pg::with_descendants(table_);
  Drift drift = skips_partitions ? Drift{} : compare_partitions();
  if (source_ && source_->config.is_tracked()) drift.fault = fault_in_date_type(*source_);
  if (triggers_.empty()) return drift;
  for (const Oid member : members) {
    const pg::OpenTable table{member, NoLock};
    if (const std::optional<Obstacle> obstacle = obstacle_in(table)) {
      return {{}, {}, {}, obstacle->detail};
    }
    inspect_triggers(table, std::ranges::count(drift.added, member) > 0, drift);
  }
  return drift;
}

std::optional<std::string> Watch::fault() const { return inspect().fault; }

bool Watch::has_drifted() const { return inspect().can_be_mended(); }

bool Watch::is_sound() const {
  const Drift drift = inspect();
  return !drift.fault && !drift.can_be_mended();
}

void Watch::follow_partitions(Oid attached) const {
  follow_partitions(compare_partitions(), attached);
}

void Watch::follow_partitions(const Drift& drift, Oid attached) const {
  // partitions_look_sound() caches what it learns from the stored list.  This invalidation clears
  // that cache even if the transaction rolls back, and undoes our changes to the list.
  if (!drift.removed.empty() || !drift.added.empty())
    pg::call(CacheInvalidateRelcacheByRelid, table_);
  for (const StoredPartition& partition : drift.removed) {
    if (OidIsValid(partition.table)) drop_triggers(partition.table);
    forget_partition(id_, partition.id);
    touch(partition.dates, ChangeKind::partition_removed);
  }
  std::optional<AttachedRows> attached_rows;
  if (source_ && !source_->config.polling && OidIsValid(attached)) attached_rows.emplace(id_);
  for (const Oid added : drift.added) {
    if (obstacle_in(pg::OpenTable{added, AccessShareLock}) && !triggers_.empty()) continue;
    create_triggers(added);
    const pg::OpenTable partition{added, NoLock};
    const DateSet dates = dates_of(partition);
    store_partition(id_, added, dates);
    if (pg::is_empty(partition) && partition.form().relkind != RELKIND_FOREIGN_TABLE) continue;
    const bool has_just_come =
        attached_rows && std::ranges::count(pg::with_ancestors(added), attached) > 0;
    if (!has_just_come || !attached_rows->mark(partition)) touch(dates, ChangeKind::touch);
  }
}

std::optional<std::string> Watch::mend() const {
  const Drift drift = inspect();
  follow_partitions(drift, InvalidOid);
  for (const auto& [table, trigger] : drift.origin_only) enable_always(table, trigger);
  if (!drift.origin_only.empty()) touch(DateSet::everything(), ChangeKind::touch);
  return drift.fault;
}

void Watch::touch(const DateSet& dates, ChangeKind kind) const {
  if (source_) {
    journal::touch(id_, dates, kind);
    return;
  }
  journal::touch_mart(id_, ChangeKind::touch, dates);
  // A run of this mart leaves marks only for the rows that the run itself changes.  The marts that
  // read it must also hear of rows that changed some other way, as with a detached partition.
  if (!catalog::marts::readers_of(id_).empty()) journal::touch(id_, dates, ChangeKind::touch);
}

bool copies_members(const TriggerData& event) {
  const char* name = TRIGGER_FIRED_BY_INSERT(event.tg_event)   ? kCopyInsert
                     : TRIGGER_FIRED_BY_UPDATE(event.tg_event) ? kCopyUpdate
                                                               : kCopyDelete;
  return always_fires(our_trigger({RelationGetRelid(event.tg_relation), NoLock}, name));
}

void require_watchable(Oid table) {
  for (const Oid member : pg::with_descendants(table)) {
    if (const std::optional<Obstacle> obstacle = obstacle_in(pg::OpenTable{member, NoLock})) {
      throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                      fmt::format("late_arrival cannot watch \"{}\"", pg::name_of(table).name)}
          .detail(obstacle->detail)
          .hint(obstacle->hint);
    }
  }
}

void require_standalone(Oid table) {
  if (pg::call(get_rel_relkind, table) == RELKIND_RELATION && pg::with_ancestors(table).size() == 1)
    return;
  throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("dimension \"{}\" cannot be partitioned or have a parent",
                              pg::name_of(table).name)}
      .detail("Some writes would not fire its statement triggers.")
      .hint("Use an ordinary table.");
}

void require_guardable(Oid table) {
  require_watchable(table);
  if (pg::with_ancestors(table).size() == 1) return;
  throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("mart \"{}\" cannot have a parent table", pg::name_of(table).name)}
      .detail("Writes through the parent could not be refused.")
      .hint("Make the parent the mart, or combine the marts in a view.");
}

}  // namespace late_arrival::capture
