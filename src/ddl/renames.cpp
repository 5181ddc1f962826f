// Keeps the stored names of tables and columns current.

#include <algorithm>

#include "catalog/marts.hpp"
#include "catalog/sources.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "ddl/events.hpp"
#include "mart/definition.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
}

namespace late_arrival::ddl {
namespace {

// The name that a table has before a command that may change it.  Commands nest when another event
// trigger runs DDL, so there is one for each statement under way.
struct Before {
  const Node* statement;
  Oid table;
  pg::TableName name;
};

std::vector<Before> under_way;
// A failed command leaves its entry behind.
TimestampTz transaction_of_entries = 0;

RangeVar* table_named_by(Node* statement) {
  if (const auto* rename = NODE_AS(RenameStmt, statement)) return rename->relation;
  if (const auto* move = NODE_AS(AlterObjectSchemaStmt, statement)) return move->relation;
  return nullptr;
}

void follow_table(const Node* statement) {
  const auto before = std::ranges::find(under_way, statement, &Before::statement);
  if (before == under_way.end()) return;
  const Before old = *before;
  under_way.erase(before);
  if (pg::call(get_rel_name, old.table) == nullptr) return;
  if (const pg::TableName now = pg::name_of(old.table); now != old.name) {
    tables::follow_rename(old.name, now);
  }
}

void follow_column(Oid table, const RenameStmt& rename) {
  for (const Oid member : pg::with_descendants(table)) {
    const std::optional<TableId> id = tables::id_of(member);
    if (!id) continue;
    if (const std::optional<Mart> mart = marts::find(*id)) {
      throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                      fmt("cannot rename a column of mart \"{}\"", mart->name)}
          .detail("Its query and its audit name the column.")
          .hint(
              "Call late_arrival.drop_mart(keep_table => true), rename, and create the mart "
              "again.");
    }
    sources::follow_column(*id, rename.subname, rename.newname);
  }
}

}  // namespace

void before_rename(Node* statement) {
  if (std::exchange(transaction_of_entries, GetCurrentTransactionStartTimestamp()) !=
      GetCurrentTransactionStartTimestamp()) {
    under_way.clear();
  }
  std::erase_if(under_way, [&](const Before& before) { return before.statement == statement; });

  RangeVar* name = table_named_by(statement);
  if (name == nullptr) return;
  // Waiting here for a concurrent rename makes sure that the name we note is the one that the
  // command will change.  The lock is given back, since the command's own would be an upgrade.
  const Oid table = pg::call([&] { return RangeVarGetRelid(name, AccessShareLock, true); });
  if (!OidIsValid(table)) return;
  under_way.push_back({statement, table, pg::name_of(table)});
  pg::unlock_table(table, AccessShareLock);
}

void after_rename(Node* statement) {
  const auto* rename = NODE_AS(RenameStmt, statement);
  if (rename == nullptr && !IsA(statement, AlterObjectSchemaStmt)) return;
  follow_table(statement);
  const bool is_schema = rename != nullptr && rename->renameType == OBJECT_SCHEMA;
  if (is_schema) tables::follow_schema_rename(rename->subname, rename->newname);

  for (const pg::Row& row : store::run("SELECT classid, objid, objsubid FROM "
                                       "pg_event_trigger_ddl_commands() WHERE objid <> 0")) {
    const auto catalog = row.get<Oid>(0);
    const auto object = row.get<Oid>(1);
    if (rename != nullptr && catalog == RelationRelationId && row.get<std::int32_t>(2) > 0) {
      follow_column(object, *rename);
    }
    for (const TableId mart : definition::marts_using(catalog, object))
      definition::refresh_text(mart);
  }
}

}  // namespace late_arrival::ddl
