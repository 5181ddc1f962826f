// What has to be done before a command runs: locking marts, and handing them over.
//
// Runs lock their mart and then its tables.  A swap does the same from its first rename on, so that
// two swaps under one mart take turns instead of each waiting for the other's table.

#include "catalog/installation.hpp"
#include "ddl/events.hpp"
#include "ddl/retyping.hpp"
#include "mart/definition.hpp"
#include "mart/inputs.hpp"
#include "pg/nodes.hpp"
#include "setup/replacement.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "storage/lmgr.h"
}

namespace late_arrival::ddl {
namespace {

// Only someone whom the command will obey may make others wait.  InvalidOid for anyone else.
Oid own_relation(const RangeVar* name) {
  const Oid relation = pg::call([&] { return RangeVarGetRelid(name, NoLock, true); });
  return OidIsValid(relation) && pg::owns(GetUserId(), relation) ? relation : InvalidOid;
}

// If we hold a lock on the relation already, whoever holds its marts may be waiting for us.
bool is_locked_by_us(Oid relation) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, AccessShareLock, true);
#else
  for (LOCKMODE mode = AccessShareLock; mode <= MaxLockMode; ++mode) {
    if (LockHeldByMe(&tag, mode)) return true;
  }
  return false;
#endif
}

void lock_marts_using(const RangeVar* name) {
  const Oid relation = own_relation(name);
  if (!OidIsValid(relation) || is_locked_by_us(relation)) return;
  mart::lock_with_marts_above(mart::definition::marts_using(RelationRelationId, relation));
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
    const std::vector<std::string> columns = retyped_columns(*alter);
    const Oid table = columns.empty() ? InvalidOid : own_relation(alter->relation);
    if (OidIsValid(table)) release_columns(table, columns);
  }
}

}  // namespace late_arrival::ddl
