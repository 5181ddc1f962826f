// Follows DDL that changes what a mart reads without firing a row trigger.
//
// The command already holds strong locks when this runs.  So each kind of command gets only the
// checks that it needs, and only the check of our triggers locks partitions that the command did
// not name.

#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "ddl/events.hpp"
#include "ddl/figures.hpp"
#include "ddl/retyping.hpp"
#include "ddl/watched.hpp"
#include "journal/journal.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
#include "mart/meaning.hpp"
#include "pg/nodes.hpp"
#include "setup/links.hpp"
#include "setup/rebind.hpp"

extern "C" {
#include "catalog/namespace.h"
}

namespace late_arrival::ddl {
namespace {

// What a statement may have done, as far as its parse tree tells.
struct Effects {
  // A table got a parent, or stopped being logged.
  bool on_watchability = false;
  bool on_partitions = false;
  bool on_our_triggers = false;
  bool enables_all_triggers = false;
  bool on_columns = false;
  bool only_renames = false;
  bool on_access = false;
  // Any row may have other values, although the table need not have been rewritten.
  bool on_values = false;
  // A view, function or type means something else.
  bool on_meaning = false;
  // A table or view was created or renamed, or a view has a new query.
  bool on_names = false;
  RangeVar* attached = nullptr;
  bool detaches = false;
  std::vector<std::string> retyped;

  bool operator==(const Effects&) const = default;
};

void add_effects(const AlterTableCmd& command, Effects& effects) {
  switch (command.subtype) {
    case AT_AttachPartition:
      effects.attached = castNode(PartitionCmd, command.def)->name;
      effects.on_partitions = true;
      break;
    case AT_DetachPartition:
    case AT_DetachPartitionFinalize:
      effects.on_partitions = effects.detaches = true;
      break;
    case AT_AddInherit:
    case AT_SetUnLogged:
      effects.on_watchability = true;
      break;
    case AT_EnableTrig:
    case AT_EnableAlwaysTrig:
    case AT_EnableReplicaTrig:
    case AT_DisableTrig:
      effects.on_our_triggers |= capture::Watch::is_our_trigger(command.name);
      break;
    case AT_DisableTrigAll:
    case AT_DisableTrigUser:
      effects.on_our_triggers = true;
      break;
    case AT_EnableTrigAll:
    case AT_EnableTrigUser:
      effects.enables_all_triggers = true;
      break;
    case AT_AlterColumnType:
    case AT_AddColumn:
    case AT_DropColumn:
      effects.on_columns = true;
      break;
#if PG_VERSION_NUM >= 170000
    case AT_SetExpression:
      effects.on_values = true;
      break;
#endif
    case AT_ChangeOwner:
    case AT_EnableRowSecurity:
    case AT_ForceRowSecurity:
      effects.on_access = true;
      break;
    default:
      break;
  }
}

bool may_add_children(Node* statement) {
  if (const auto* schema = NODE_AS(CreateSchemaStmt, statement)) return schema->schemaElts != NIL;
  if (const auto* table = NODE_AS(CreateStmt, statement)) return table->inhRelations != NIL;
  const auto* foreign = NODE_AS(CreateForeignTableStmt, statement);
  return foreign != nullptr && foreign->base.inhRelations != NIL;
}

bool changes_meaning(Node* statement) {
  if (const auto* values = NODE_AS(AlterEnumStmt, statement)) return values->oldVal != nullptr;
  if (const auto* view = NODE_AS(ViewStmt, statement)) return view->replace;
  if (const auto* aggregate = NODE_AS(DefineStmt, statement)) return aggregate->replace;
  // Our own update scripts see to the marts that they affect.
  if (const auto* update = NODE_AS(AlterExtensionStmt, statement))
    return std::string_view{update->extname} != "late_arrival";
  // A new function may take the place of a dropped one that another calls by name.
  return IsA(statement, CreateFunctionStmt) || IsA(statement, AlterFunctionStmt) ||
         IsA(statement, RuleStmt) || IsA(statement, AlterTSConfigurationStmt) ||
         IsA(statement, AlterTSDictionaryStmt);
}

bool names_relation(Node* statement) {
  if (const auto* rename = NODE_AS(RenameStmt, statement))
    return rename->relation != nullptr && rename->subname == nullptr;
  const auto* table = NODE_AS(CreateStmt, statement);
  const auto* filled = NODE_AS(CreateTableAsStmt, statement);
  const RangeVar* name = table != nullptr    ? table->relation
                         : filled != nullptr ? filled->into->rel
                                             : nullptr;
  if (name != nullptr) return name->relpersistence != RELPERSISTENCE_TEMP;
  return IsA(statement, ViewStmt) || IsA(statement, AlterObjectSchemaStmt) ||
         IsA(statement, CreateSchemaStmt);
}

Effects effects_of(Node* statement) {
  Effects effects;
  effects.on_watchability = effects.on_partitions = may_add_children(statement);
  effects.on_meaning = changes_meaning(statement);
  effects.on_names = names_relation(statement);
  if (const auto* create = NODE_AS(CreateTrigStmt, statement)) {
    effects.on_our_triggers = capture::Watch::is_our_trigger(create->trigname);
  } else if (const auto* rename = NODE_AS(RenameStmt, statement)) {
    effects.on_columns = effects.only_renames =
        rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE;
    effects.on_our_triggers =
        rename->renameType == OBJECT_TRIGGER && capture::Watch::is_our_trigger(rename->subname);
  } else if (const auto* alter = NODE_AS(AlterTableStmt, statement)) {
    effects.retyped = retyped_columns(*alter);
    for (const auto* command : pg::items_of<AlterTableCmd>(alter->cmds)) {
      add_effects(*command, effects);
    }
  }
  return effects;
}

void require_still_watchable(Oid table) {
  if (catalog::marts::of_table(table)) capture::require_guardable(table);
  if (const auto source = catalog::sources::of_table(table); source && source->is_dimension)
    capture::require_standalone(table);
  for (const TableId id : watched_families(table)) {
    if (const auto source = catalog::sources::find(id); source && source->config.polling) continue;
    const Oid root = catalog::tables::oid_of(id);
    capture::require_watchable(pg::is_partitioned(root) ? table : root);
  }
}

void require_attachable(Oid table) {
  require_still_watchable(table);
  for (const Oid member : pg::with_descendants(table)) {
    if (catalog::sources::of_table(member)) mart::require_no_watched_relative(member);
  }
}

bool has_no_pages(Oid table) {
  return std::ranges::all_of(pg::with_descendants(table), [](Oid member) {
    return pg::is_empty(pg::OpenTable{member, NoLock});
  });
}

void after_table_command(Oid table, const Effects& effects) {
  if (effects.on_watchability) require_still_watchable(table);
  if (!effects.retyped.empty()) rebind_columns(table, effects.retyped);
  Oid attached = InvalidOid;
  if (effects.attached != nullptr) {
    attached = pg::call([&] { return RangeVarGetRelid(effects.attached, NoLock, false); });
    require_attachable(attached);
  }
  for (const TableId id : watched_families(table)) {
    const std::optional<capture::Watch> watch = watch_of(id);
    if (!watch) continue;
    if (effects.on_partitions) watch->follow_partitions(attached);
    if (effects.attached != nullptr) setup::relink(id);
    if (!effects.retyped.empty()) setup::follow_retyped(id, effects.retyped);
    if (effects.on_our_triggers || effects.enables_all_triggers) watch->mend();
    if (effects.on_our_triggers || effects.on_values) distrust(id);
    if (effects.detaches || (OidIsValid(attached) && !has_no_pages(attached)))
      record_partitions_of_mart(id, "ALTER TABLE");
    if (effects.on_columns && !effects.only_renames)
      record_columns_of_mart(id, "ALTER TABLE", effects.retyped);
    if (effects.only_renames) follow_renamed_column(id);
    if (effects.on_columns) follow_columns(id, effects.only_renames);
    if (effects.on_access) {
      catalog::tables::follow_owner(id);
      check_marts_around(id);
    }
  }
}

// Called after a view, function or type was redefined.  For a view, the hash of a mart's meaning
// (see mart/meaning.hpp) tells whether the mart is affected.  The hash does not cover the insides
// of functions and types, so for those every mart that uses the object is marked.
void after_replacement(Oid catalog, Oid object) {
  for (const TableId id : mart::definition::marts_using(catalog, object)) {
    mart::definition::refresh_text(id);
    if (catalog != RelationRelationId) {
      journal::touch_mart(id, ChangeKind::definition);
    } else if (const std::optional<catalog::Mart> mart = catalog::marts::find(id)) {
      mart::follow_meaning(*mart, object);
    }
    mart::alert_if_broken(id);
  }
  if (catalog == RelationRelationId) return;
  // A mart that has lost its definition has no recorded dependencies, so it too may use the object.
  for (const TableId id : catalog::marts::all()) {
    if (!mart::definition::exists(id)) mart::forget_meaning(id);
  }
}

}  // namespace

void after_command(Node* statement) {
  const Effects effects = effects_of(statement);
  // Do nothing during a restore, which creates triggers and attaches partitions in any order.
  // update::resume() has every mart checked afterwards.
  if (effects == Effects{} || !catalog::installation::is_active()) return;
  for (const pg::Row& row : catalog::store::run(R"(
      SELECT DISTINCT
             CASE WHEN coalesce(t.tgrelid, r.ev_class) IS NULL THEN c.classid ELSE 'pg_class'::regclass END,
             coalesce(t.tgrelid, r.ev_class, c.objid)
      FROM pg_event_trigger_ddl_commands() c
      LEFT JOIN pg_trigger t ON c.classid = 'pg_trigger'::regclass AND t.oid = c.objid
      LEFT JOIN pg_rewrite r ON c.classid = 'pg_rewrite'::regclass AND r.oid = c.objid
      WHERE c.objid <> 0 AND c.schema_name IS DISTINCT FROM 'late_arrival_internal')")) {
    const auto catalog = row.get<Oid>(0);
    const auto object = row.get<Oid>(1);
    const char kind = catalog == RelationRelationId ? pg::call(get_rel_relkind, object) : '\0';
    const bool is_table = kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
                          kind == RELKIND_FOREIGN_TABLE;
    if (is_table) {
      after_table_command(object, effects);
    } else if (kind == RELKIND_COMPOSITE_TYPE && effects.on_columns) {
      record_type_change(pg::call(get_rel_type_id, object), nullptr);
      after_replacement(TypeRelationId, pg::call(get_rel_type_id, object));
    } else if (effects.on_meaning) {
      if (const auto* labels = NODE_AS(AlterEnumStmt, statement))
        record_type_change(object, labels);
      after_replacement(catalog, object);
    }
    if (effects.on_names && (is_table || kind == RELKIND_VIEW || kind == RELKIND_MATVIEW) &&
        catalog::installation::is_current())
      setup::follow_arrival(object, effects.on_meaning);
  }
}

// ALTER COLUMN TYPE ... USING can give every row a new value.
void before_rewrite() {
  const auto table =
      catalog::store::run("SELECT pg_event_trigger_table_rewrite_oid()").scalar<Oid>();
  for (const TableId id : watched_families(table)) {
    if (const std::optional<capture::Watch> watch = watch_of(id)) {
      watch->touch(DateSet::everything(), ChangeKind::touch);
    }
  }
}

}  // namespace late_arrival::ddl
