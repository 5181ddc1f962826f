// What has to be done before a command runs: locking the marts that it affects, and moving them to
// the successor of a relation that it drops (see setup/replacement.hpp).
//
// A run locks its mart and then the mart's tables.  A transaction that swaps a table takes its
// locks in the same order, starting at its first rename.  So two swaps of tables under one mart run
// one after the other, instead of each waiting for the other's table.

#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "ddl/events.hpp"
#include "ddl/retyping.hpp"
#include "mart/definition.hpp"
#include "mart/inputs.hpp"
#include "pg/nodes.hpp"
#include "setup/replacement.hpp"

extern "C" {
#include "catalog/namespace.h"
}

namespace late_arrival::ddl {
namespace {

// Returns InvalidOid unless the current role owns the relation.  This runs before the server checks
// permissions, and a role whose command will be refused must not be able to take locks.
Oid own_relation(const RangeVar* name) {
  const Oid relation = pg::call([&] { return RangeVarGetRelid(name, NoLock, true); });
  return OidIsValid(relation) && pg::owns(GetUserId(), relation) ? relation : InvalidOid;
}

// Whether we already hold a lock on the relation that others may be waiting for.  One of them may
// hold the marts' locks, and waiting for those would then be a deadlock.
bool may_block_others(Oid relation) {
  return catalog::store::run(R"(
      SELECT coalesce(bool_or(pid = pg_backend_pid())
                      AND bool_or(NOT granted OR mode = 'AccessExclusiveLock'), false)
      FROM pg_locks WHERE (database, relation) = ($1, $2))",
                             MyDatabaseId, relation)
      .scalar<bool>();
}

void lock_marts_using(const RangeVar* name) {
  const Oid relation = own_relation(name);
  if (!OidIsValid(relation)) return;
  const std::vector<TableId> marts = mart::definition::marts_using(RelationRelationId, relation);
  if (!marts.empty() && !may_block_others(relation)) mart::lock_with_marts_above(marts);
}

// DROP TABLE without CASCADE is left alone.  If a mart reads the table, the server refuses the
// drop, which protects the table's rows.
void before_drop(const DropStmt& drop) {
  if (drop.removeType != OBJECT_VIEW && drop.behavior != DROP_CASCADE) return;
  for (List* name : pg::items_of<List>(drop.objects)) {
    const Oid relation = own_relation(pg::call(makeRangeVarFromNameList, name));
    if (OidIsValid(relation)) setup::hand_over(relation);
  }
}

}  // namespace

void before_command(Node* statement) {
  if (!catalog::installation::is_active() || !catalog::installation::is_current()) return;
  if (const auto* drop = NODE_AS(DropStmt, statement)) {
    before_drop(*drop);
  } else if (const auto* view = NODE_AS(ViewStmt, statement)) {
    if (view->replace) lock_marts_using(view->view);
  } else if (const auto* rename = NODE_AS(RenameStmt, statement)) {
    if (rename->subname == nullptr) lock_marts_using(rename->relation);
  } else if (const auto* alter = NODE_AS(AlterTableStmt, statement)) {
    const Oid table = retyped_columns(*alter).empty() ? InvalidOid : own_relation(alter->relation);
    if (OidIsValid(table)) release_columns(table, *alter);
  }
}

}  // namespace late_arrival::ddl
