// What has to be done before a command runs: locking marts, and handing them over.
//
// Runs lock their mart and then its tables.  A swap does the same from its first rename on, so that
// two swaps under one mart take turns instead of each waiting for the other's table.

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

// Only someone whom the command will obey may make others wait.  InvalidOid for anyone else.
Oid own_relation(const RangeVar* name) {
  const Oid relation = pg::call([&] { return RangeVarGetRelid(name, NoLock, true); });
  return OidIsValid(relation) && pg::owns(GetUserId(), relation) ? relation : InvalidOid;
}

// Whoever holds the relation's marts may be waiting for a lock that we have on it already.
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

// Without CASCADE, a mart keeps its table from being dropped, and with it the rows.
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
