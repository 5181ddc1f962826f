// Keeps the stored names of tables and columns current.

#include "audit/chain.hpp"
#include "catalog/feeds.hpp"
#include "catalog/given_queries.hpp"
#include "catalog/marts.hpp"
#include "catalog/policy.hpp"
#include "catalog/sources.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "claim/models.hpp"
#include "ddl/events.hpp"
#include "ddl/replaced_marts.hpp"
#include "journal/revisions.hpp"
#include "mart/definition.hpp"
#include "mart/meaning.hpp"
#include "pg/nodes.hpp"
#include "run/alterations.hpp"
#include "shmem/touched_set.hpp"

extern "C" {
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "tcop/deparse_utility.h"
#include "utils/inval.h"
}

namespace late_arrival::ddl {
namespace {

// The old name comes from the command itself.  One that was looked up before the command took its
// lock could be another table's.
void follow_table(Oid table, const CollectedCommand& command) {
  const pg::TableName now = pg::name_of(table);
  pg::TableName before = now;
  if (const auto* rename = NODE_AS(RenameStmt, command.parsetree)) {
    if (rename->relation == nullptr) return;
    before.name = rename->relation->relname;
  } else {
    before.schema = pg::call(get_namespace_name, command.d.simple.secondaryObject.objectId);
  }
  if (before == now) return;
  catalog::tables::follow_rename(before, now);
  catalog::feeds::follow_rename(before, now);
  claim::forget_model(before);
  const std::optional<catalog::Mart> mart = catalog::marts::of_table(table);
  if (!mart) return;
  refuse_dbt_backup(*mart, before);
  // The worker's schedule has the names that it logs.
  shmem::note_schedule_change();
  mart::definition::follow_name(mart->id);
}

void follow_column(Oid table, const RenameStmt& rename) {
  for (const Oid member : pg::with_descendants(table)) {
    catalog::feeds::follow_column(member, rename.subname, rename.newname);
    const std::optional<TableId> id = catalog::tables::id_of(member);
    if (!id) continue;
    if (catalog::policies::exists(*id) && audit::is_chained()) {
      run::follow_column_rename(*id, rename.subname, rename.newname);
    } else if (const std::optional<catalog::Mart> mart = catalog::marts::find(*id)) {
      throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                      fmt::format("cannot rename a column of mart \"{}\" yet", mart->name)}
          .detail("Its audit is still that of version 0.1.0, which cannot record it.")
          .hint(
              "Run ALTER EXTENSION late_arrival UPDATE, or after a restore call "
              "late_arrival.reconcile().");
    }
    catalog::sources::follow_column(*id, rename.subname, rename.newname);
    journal::rename_revised_column(*id, rename.subname, rename.newname);
  }
}

// ALTER TYPE ... CASCADE renames a column in each table of the type, and reports none of them.
void follow_attribute(Oid composite, const RenameStmt& rename) {
  for (const Oid table : catalog::store::run("SELECT oid FROM pg_class WHERE reloftype = $1",
                                             pg::call(get_rel_type_id, composite))
                             .column<Oid>()) {
    follow_column(table, rename);
  }
}

// Backends cache SQL text that names each dimension's schema, and its keys' types and operators.
// Invalidate that when one of those may have been renamed.
void forget_cached_names() {
  for (const Oid table : catalog::store::run(R"(
      SELECT table_oid FROM dimension JOIN located_table ON table_id = dimension_id
      WHERE table_oid IS NOT NULL)")
                             .column<Oid>()) {
    // Ignore errors: another transaction may be dropping the table.
    pg::attempt([&] { pg::call(CacheInvalidateRelcacheByRelid, table); });
  }
}

}  // namespace

void after_rename(Node* statement) {
  const auto* rename = NODE_AS(RenameStmt, statement);
  if (rename == nullptr && !IsA(statement, AlterObjectSchemaStmt)) return;
  if (rename != nullptr && rename->renameType == OBJECT_SCHEMA) {
    catalog::tables::follow_schema_rename(rename->subname, rename->newname);
    catalog::feeds::follow_schema_rename(rename->subname, rename->newname);
    claim::forget_models_in(rename->subname);
  }

  for (const pg::Row& row : catalog::store::run(R"(
      SELECT classid, objid, objsubid, command FROM pg_event_trigger_ddl_commands()
      WHERE objid <> 0 AND schema_name IS DISTINCT FROM 'late_arrival_internal')")) {
    const auto catalog = row.get<Oid>(0);
    const auto object = row.get<Oid>(1);
    if (catalog == NamespaceRelationId || catalog == TypeRelationId ||
        catalog == OperatorRelationId || catalog == ExtensionRelationId) {
      forget_cached_names();
    }
    const bool is_relation = catalog == RelationRelationId && row.get<std::int32_t>(2) == 0;
    if (is_relation) {
      const Pointer command = DatumGetPointer(row.get<pg::Value>(3).datum);
      follow_table(object, *reinterpret_cast<const CollectedCommand*>(command));
    } else if (catalog == RelationRelationId && rename != nullptr) {
      follow_column(object, *rename);
      if (rename->renameType == OBJECT_ATTRIBUTE) follow_attribute(object, *rename);
    }
    for (const TableId mart : mart::definition::marts_using(catalog, object)) {
      // After most renames the user's own text of the query is out of date, so it is discarded.  It
      // is kept for a relation or a type, which may be about to be replaced by another of the old
      // name.
      if (!mart::definition::refresh_text(mart) || is_relation || catalog == TypeRelationId)
        continue;
      catalog::given_queries::save(mart, std::nullopt);
      mart::refresh_binding(mart);
    }
  }
}

}  // namespace late_arrival::ddl
