#include "ddl/figures.hpp"

#include "audit/chain.hpp"
#include "catalog/locks.hpp"
#include "mart/definition.hpp"
#include "run/alterations.hpp"

extern "C" {
#include "storage/lmgr.h"
}

namespace late_arrival::ddl {

// This does not take the mart's lock.  The command already has an exclusive lock on the table, and
// a run that holds the mart's lock may be waiting for the table, which would be a deadlock.
void record_columns_of_mart(TableId id, const char* command,
                            const std::vector<std::string>& retyped) {
  if (const std::optional<catalog::Mart> mart = catalog::marts::find(id);
      mart && OidIsValid(mart->table))
    run::record_alteration(*mart, command, retyped);
}

// ATTACH PARTITION and DETACH CONCURRENTLY take a weak lock that does not block runs, so those need
// the mart's lock too.
void record_partitions_of_mart(TableId id, const char* command) {
  const std::optional<catalog::Mart> mart = catalog::marts::find(id);
  if (!mart || !OidIsValid(mart->table) || !audit::is_chained()) return;
  if (!pg::call(CheckRelationLockedByMe, pg::OpenTable{mart->table, AccessShareLock}.get(),
                AccessExclusiveLock, false))
    catalog::locks::acquire(catalog::locks::Purpose::mart, id);
  run::record_alteration(*mart, command);
}

// Renaming an enum label changes no figure, so the audit records it as a rename.  Inside an array
// or a composite value it is not recognised as one, and is recorded as an alteration.
void record_type_change(Oid type, const AlterEnumStmt* labels) {
  if (!audit::is_chained()) return;
  for (const TableId id : mart::definition::marts_using(TypeRelationId, type)) {
    const catalog::Mart mart = catalog::marts::require(id);
    pg::JsonMembers renames;
    bool has_nested = false;
    for (const pg::TableColumn& column : pg::OpenTable{mart.table, AccessShareLock}.columns()) {
      has_nested |= pg::form_of(column.type) == pg::Form::nested;
      if (labels == nullptr || pg::call(getBaseType, column.type) != type) continue;
      renames.emplace_back(
          column.name,
          pg::json_member(pg::object_of({{labels->oldVal, pg::json_string(labels->newVal)}})));
    }
    if (renames.empty() && !has_nested) continue;
    catalog::locks::acquire(catalog::locks::Purpose::mart, id);
    if (!renames.empty()) run::record_renames(id, pg::object_of(renames), "ALTER TYPE");
    if (has_nested) run::record_alteration(mart, "ALTER TYPE");
  }
}

}  // namespace late_arrival::ddl
