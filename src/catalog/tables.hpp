// Maps the extension's own table ids to the server's tables.
//
// The link is the table's name, not its OID, so it survives a dump and restore.  Event triggers
// keep the names current through the follow_*() functions.  An id outlives its table, so that a new
// table of the same name can inherit the history.
#pragma once

#include <optional>

#include "core/ids.hpp"
#include "pg/table.hpp"

namespace late_arrival::catalog::tables {

std::optional<TableId> id_of(Oid table);
// InvalidOid once the table has been dropped.
Oid oid_of(TableId id);
// The current name, or the last one of a dropped table.
pg::TableName name_of(TableId id);

// The name of its owner, or of the last owner of a dropped table.
std::string owner_name_of(TableId id);
// Whether the current role has the privileges of that owner.
bool is_own(TableId id);

// The table whose place a new one has taken.
struct Predecessor {
  pg::TableName name;
  Oid oid;  // InvalidOid if it was dropped, not renamed
};

struct Enrolment {
  TableId id{};
  std::optional<Predecessor> replaced;
};

// A table that is set up for the first time can inherit the id of an earlier table of the same
// name.  This says whether that earlier table must have been dropped, or may have been renamed.
enum class Inherit { from_dropped, from_dropped_or_renamed };

// Gives a table its id at a set-up call.  The caller's lock must keep other such calls out.
Enrolment enrol(Oid table, Inherit inherit);
// The id that enrol() would give, or nothing if it would make a new one.  Writes nothing.
std::optional<TableId> foresee_id(Oid table, Inherit inherit);
// Whether the table had that name at its last set-up call.
bool was_set_up_as(TableId id, const pg::TableName& name);
// Records the table's current name as the one that it was set up under.  After that, a new table
// that takes its old name does not inherit its history.
void confirm_name(TableId id);

TableId enrol_partition(Oid table);
void forget_partition(TableId id);

void follow_rename(const pg::TableName& from, const pg::TableName& to);
void follow_schema_rename(const std::string& from, const std::string& to);
void follow_owner(TableId id);
// Gives the id that the table had, if any.
std::optional<TableId> follow_drop(const pg::TableName& name);

}  // namespace late_arrival::catalog::tables
