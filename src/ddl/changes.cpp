// DDL that changes what a mart reads without firing a row trigger.

#include <algorithm>
#include <boost/container/flat_set.hpp>

#include "capture/watch.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "ddl/events.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
#include "pg/nodes.hpp"
#include "setup/define_mart.hpp"
#include "touched/journal.hpp"

extern "C" {
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
}

namespace late_arrival::ddl {
namespace {

std::optional<capture::Watch> watch_of(TableId id) {
  if (const auto source = sources::find(id); source && OidIsValid(source->table))
    return capture::Watch{*source};
  if (const auto mart = marts::find(id); mart && OidIsValid(mart->table))
    return capture::Watch{*mart};
  return std::nullopt;
}

// The sources and marts that the table is, or is part of.
std::vector<TableId> watched_families(Oid table) {
  std::vector<TableId> ids;
  for (const Oid member : pg::with_ancestors(table)) {
    if (const std::optional<TableId> id = tables::id_of(member); id && watch_of(*id))
      ids.push_back(*id);
  }
  return ids;
}

void check_marts_around(TableId id) {
  mart::alert_if_broken(id);
  for (const TableId reader : marts::readers_of(id)) mart::alert_if_broken(reader);
}

// Writes may have gone unseen, or may from now on.
void distrust(TableId id) {
  if (const std::optional<capture::Watch> watch = watch_of(id)) {
    watch->touch(DateSet::everything(), ChangeKind::touch);
  }
  check_marts_around(id);
}

void follow_columns(TableId id) {
  for (const TableId reader : marts::readers_of(id)) {
    bool affected = false;
    pg::attempt([&] { affected = mart::Plan{marts::require(reader)}.reads_whole_rows(); });
    if (affected) journal::touch_mart(reader, ChangeKind::definition);
  }
  check_marts_around(id);
}

struct Effects {
  bool on_our_triggers = false;
  bool on_columns = false;
  bool on_access = false;
};

Effects effects_of(Node* statement) {
  Effects effects;
  if (const auto* create = NODE_AS(CreateTrigStmt, statement)) {
    effects.on_our_triggers = capture::Watch::is_our_trigger(create->trigname);
  }
  if (const auto* rename = NODE_AS(RenameStmt, statement)) {
    effects.on_columns = rename->renameType == OBJECT_COLUMN;
    effects.on_our_triggers =
        rename->renameType == OBJECT_TRIGGER && capture::Watch::is_our_trigger(rename->subname);
  }
  const auto* alter = NODE_AS(AlterTableStmt, statement);
  for (const auto* command : pg::items_of<AlterTableCmd>(alter != nullptr ? alter->cmds : NIL)) {
    switch (command->subtype) {
      case AT_EnableTrig:
      case AT_EnableReplicaTrig:
      case AT_DisableTrig:
        effects.on_our_triggers |= capture::Watch::is_our_trigger(command->name);
        break;
      case AT_EnableAlwaysTrig:
      case AT_DisableTrigAll:
      case AT_DisableTrigUser:
        effects.on_our_triggers |=
            command->name == nullptr || capture::Watch::is_our_trigger(command->name);
        break;
      case AT_AddColumn:
      case AT_DropColumn:
      case AT_AlterColumnType:
        effects.on_columns = true;
        break;
      case AT_ChangeOwner:
      case AT_EnableRowSecurity:
      case AT_ForceRowSecurity:
        effects.on_access = true;
        break;
      default:
        break;
    }
  }
  return effects;
}

void after_table_command(Oid table, const Effects& effects) {
  // The table may have been attached as a partition, in which case the command names its parent.
  if (pg::call(get_rel_relkind, table) == RELKIND_PARTITIONED_TABLE) {
    for (const pg::Row& row : store::run(R"(
        SELECT t.table_oid FROM mart m JOIN located_table t ON t.table_id = m.mart_id
        JOIN pg_inherits i ON i.inhrelid = t.table_oid WHERE i.inhparent = $1)",
                                         table)) {
      capture::require_guardable(row.get<Oid>(0));
    }
  }

  for (const TableId id : watched_families(table)) {
    const Oid root = tables::oid_of(id);
    if (marts::find(id)) {
      capture::require_guardable(root);
    } else {
      capture::require_watchable(root);
    }
    tables::follow_owner(id);
    if (const std::optional<capture::Watch> watch = watch_of(id)) watch->mend();
    if (effects.on_our_triggers) distrust(id);
    if (effects.on_columns) follow_columns(id);
    if (effects.on_access) check_marts_around(id);
  }
}

void after_replacement(Oid catalog, Oid object) {
  for (const TableId mart : definition::marts_using(catalog, object)) {
    definition::refresh_text(mart);
    journal::touch_mart(mart, ChangeKind::definition);
    mart::alert_if_broken(mart);
  }
}

bool changes_meaning(const Node* statement) {
  if (const auto* values = NODE_AS(AlterEnumStmt, statement)) return values->oldVal != nullptr;
  return IsA(statement, ViewStmt) || IsA(statement, RuleStmt) ||
         IsA(statement, CreateFunctionStmt) || IsA(statement, AlterFunctionStmt) ||
         IsA(statement, DefineStmt) || IsA(statement, AlterExtensionStmt);
}

void after_table_drop(const pg::TableName& name, boost::container::flat_set<TableId>& roots) {
  const std::optional<TableId> id = tables::follow_drop(name);
  if (!id) return;
  for (const TableId root : capture::roots_of(*id)) roots.insert(root);
  capture::Watch::remove(*id, InvalidOid);
  roots.insert(*id);
}

}  // namespace

void after_command(Node* statement) {
  // A restore creates triggers and attaches partitions in any order.  resume() makes up for it.
  if (!store::is_active()) return;
  const Effects effects = effects_of(statement);
  for (const pg::Row& row : store::run(R"(
      SELECT DISTINCT
             CASE WHEN coalesce(t.tgrelid, r.ev_class) IS NULL THEN c.classid ELSE 'pg_class'::regclass END,
             coalesce(t.tgrelid, r.ev_class, c.objid)
      FROM pg_event_trigger_ddl_commands() c
      LEFT JOIN pg_trigger t ON c.classid = 'pg_trigger'::regclass AND t.oid = c.objid
      LEFT JOIN pg_rewrite r ON c.classid = 'pg_rewrite'::regclass AND r.oid = c.objid
      WHERE c.objid <> 0 AND c.schema_name IS DISTINCT FROM 'pg_temp')")) {
    const auto catalog = row.get<Oid>(0);
    const auto object = row.get<Oid>(1);
    const char kind = catalog == RelationRelationId ? pg::call(get_rel_relkind, object) : '\0';
    if (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
        kind == RELKIND_FOREIGN_TABLE) {
      after_table_command(object, effects);
    } else if (changes_meaning(statement)) {
      after_replacement(catalog, object);
    }
  }
}

// ALTER COLUMN TYPE ... USING can give every row a new value.  A source's columns are safe from it
// while a mart's query uses them, unless it uses the whole row; a mart's own are not.
void before_rewrite() {
  const auto table = store::run("SELECT pg_event_trigger_table_rewrite_oid()").scalar<Oid>();
  for (const TableId id : watched_families(table)) {
    if (const std::optional<capture::Watch> watch = watch_of(id)) {
      watch->touch(DateSet::everything(), ChangeKind::touch);
    }
    if (marts::find(id)) journal::touch(id, DateSet::everything(), ChangeKind::touch);
  }
}

void after_drop() {
  boost::container::flat_set<TableId> roots;
  boost::container::flat_set<TableId> distrusted;
  boost::container::flat_set<TableId> undefined;
  for (const pg::Row& row : store::run(R"(
      SELECT object_type, address_names[1], address_names[2], address_names[3]
      FROM pg_event_trigger_dropped_objects()
      WHERE object_type IN ('table', 'table column', 'trigger', 'view') AND NOT is_temporary)")) {
    const auto type = row.get<std::string>(0);
    const pg::TableName name{row.get<std::string>(1), row.get<std::string>(2)};
    if (type == "table") after_table_drop(name, roots);
    if (type == "view" && name.schema == pg::kInternalSchema) {
      if (const std::optional<TableId> mart = definition::mart_of_view(name.name))
        undefined.insert(*mart);
    }

    const std::optional<std::string> part = row.optional<std::string>(3);
    const Oid table = part ? pg::find_table(name) : InvalidOid;
    if (!part || !OidIsValid(table)) continue;
    for (const TableId id : watched_families(table)) {
      if (type == "table column") sources::follow_column(id, *part, std::nullopt);
      if (type == "trigger" && capture::Watch::is_our_trigger(*part)) distrusted.insert(id);
    }
  }

  for (const TableId id : roots) {
    if (const std::optional<Mart> mart = marts::find(id); mart && !OidIsValid(mart->table))
      setup::unbind(id);
  }
  if (!store::is_active()) return;
  for (const TableId id : roots) {
    if (const std::optional<capture::Watch> watch = watch_of(id)) watch->mend();
  }
  for (const TableId id : distrusted) distrust(id);
  for (const TableId id : undefined) mart::alert_if_broken(id);
}

}  // namespace late_arrival::ddl
