// Allows ALTER COLUMN TYPE on a table that marts read.
//
// The server refuses to change a column's type while a view or a trigger uses the column, and a
// mart's query is a view.  So our views and triggers are dropped before the command, and created
// again after it.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::ddl {

std::vector<std::string> retyped_columns(const AlterTableStmt& command);

// The steps before and after the command.
void release_columns(Oid table, const AlterTableStmt& command);
void rebind_columns(Oid table, const std::vector<std::string>& columns);

// dbt widens a column by filling a new one, dropping the old one with CASCADE, and renaming the new
// one.  The drop takes the marts' definitions along, and this binds them again after the rename.
void follow_renamed_column(TableId input);

}  // namespace late_arrival::ddl
