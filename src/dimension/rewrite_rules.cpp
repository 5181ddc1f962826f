#include "dimension/rewrite_rules.hpp"

#include <algorithm>

#include "catalog/copy_requests.hpp"
#include "catalog/store.hpp"
#include "pg/table_rewrite.hpp"

extern "C" {
#include "catalog/pg_publication.h"
#include "catalog/pg_trigger.h"
#include "postmaster/bgworker.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
}

namespace late_arrival::dimension {
namespace {

bool is_new(Oid table) {
  return pg::OpenTable{table, NoLock}.get()->rd_createSubid != InvalidSubTransactionId;
}

bool publishes_updates(const pg::OpenTable& table) {
  PublicationDesc published;
  pg::call(RelationBuildPublicationDesc, table.get(), &published);
  return published.pubactions.pubupdate;
}

// Whether a logical slot uses a plugin other than pgoutput.  Such a slot decodes every table, so
// publishes_updates() cannot tell that it needs the changes.
bool is_decoded_by_a_plugin() {
  return !catalog::store::run(
              "SELECT FROM pg_replication_slots WHERE datoid = $1 AND plugin <> 'pgoutput'",
              MyDatabaseId)
              .empty();
}

// Whether an UPDATE of the link's column would fire a user's trigger or rule, check a foreign key
// or a deferred constraint, compute a generated column or move a row to another partition; or
// whether an invalid index might fail to be built.  A foreign key to the dimension's surrogate key
// needs no check: the keys come from there, under its lock.
bool has_side_effects(const std::vector<Oid>& tables, const BoundLink& link) {
  return !catalog::store::run(R"(
      SELECT FROM pg_attribute a
      WHERE attrelid = ANY ($1) AND attname = $2::name AND (
        EXISTS (SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
                WHERE tgrelid = attrelid AND tgtype & $6 <> 0 AND tgenabled <> 'D'
                  AND pronamespace <> $5 AND NOT (tgisinternal AND tgconstrrelid <> 0)
                  AND (cardinality(tgattr::smallint[]) = 0 OR attnum = ANY (tgattr::smallint[])))
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = attrelid)
        OR EXISTS (SELECT FROM pg_constraint
                   WHERE contype = 'f' AND (
                     confrelid = attrelid AND attnum = ANY (confkey)
                     OR conrelid = attrelid AND attnum = ANY (conkey)
                        AND NOT (confrelid = $3 AND confkey::integer[] = ARRAY[$4])))
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND NOT indisvalid)
        OR EXISTS (SELECT FROM pg_depend
                   WHERE classid = 'pg_attrdef'::regclass AND deptype = 'n'
                     AND refclassid = 'pg_class'::regclass
                     AND (refobjid, refobjsubid) = (attrelid, attnum))
        OR EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid, objsubid) = ('pg_class'::regclass, attrelid, attnum)
                     AND refobjid = attrelid AND deptype = 'i')))",
                              tables, link.surrogate().value().name, link.table().oid,
                              std::int32_t{link.table().surrogate_key.value().number},
                              catalog::store::schema(), std::int32_t{TRIGGER_TYPE_UPDATE})
              .empty();
}

// Whether one link's surrogate key is another link's natural key.  An UPDATE of that column would
// fire the trigger that resolves the other link, and a rewrite would not.
bool is_natural_key_of_a_link(const catalog::Source& source, const Column& column) {
  return std::ranges::any_of(catalog::dimensions::links_of(source.id), [&](const auto& link) {
    return std::ranges::count(link.natural_key, column.name) > 0;
  });
}

// Whether another process in this database holds a snapshot.  Two kinds of process are ignored:
// vacuum reads no values, and our workers lock a source before they take the snapshot that they
// read it with.
bool has_other_snapshots() {
  return std::ranges::any_of(
      std::span{ProcGlobal->allProcs, ProcGlobal->allProcCount}, [](const PGPROC& process) {
        if (&process == MyProc || process.databaseId != MyDatabaseId ||
            !TransactionIdIsValid(process.xmin) ||
            (process.statusFlags & (PROC_IS_AUTOVACUUM | PROC_IN_VACUUM)) != 0)
          return false;
        const char* worker = pg::call(GetBackgroundWorkerTypeByPid, process.pid);
        return worker == nullptr || !std::string_view{worker}.starts_with("late_arrival ");
      });
}

}  // namespace

bool allows_rewrite(const catalog::Source& source, std::span<const BoundLink> links) {
  if (!pg::call(CheckRelationLockedByMe, pg::OpenTable{source.table, NoLock}.get(),
                ShareRowExclusiveLock, true))
    return false;
  std::vector<Oid> family = pg::with_descendants(source.table);
  for (const Oid member : family) {
    const pg::OpenTable table{member, NoLock};
    if (table.form().relkind == RELKIND_PARTITIONED_TABLE) continue;
    if (!pg::can_rewrite(table) || publishes_updates(table)) return false;
  }
  // A mart with final dates needs copies of the changed facts for changed_rows(), and a rewrite
  // makes none.
  if (!is_new(source.table) && catalog::copy_requests::is_wanted_as_evidence(source.id))
    return false;

  std::ranges::copy(pg::with_ancestors(source.table), std::back_inserter(family));
  return !is_decoded_by_a_plugin() && std::ranges::none_of(links, [&](const BoundLink& link) {
    return is_natural_key_of_a_link(source, link.surrogate().value()) ||
           has_side_effects(family, link);
  });
}

bool lock_for_rewrite(const catalog::Source& source, const std::vector<Oid>& tables) {
  std::vector<Oid> wanted{source.table};
  std::ranges::copy(tables, std::back_inserter(wanted));
  if (!std::ranges::all_of(wanted, is_new) && has_other_snapshots()) return false;
  for (std::size_t held = 0; held < wanted.size(); ++held) {
    if (pg::call(ConditionalLockRelationOid, wanted[held], AccessExclusiveLock)) continue;
    while (held > 0) pg::unlock_table(wanted[--held], AccessExclusiveLock);
    return false;
  }
  return true;
}

}  // namespace late_arrival::dimension
