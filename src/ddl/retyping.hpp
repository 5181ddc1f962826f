// ALTER COLUMN TYPE on a table that marts read.
//
// The server refuses it while a view or a trigger uses the column, and a mart's query is a view. So
// ours are taken away before the command, and made again from their text after it.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::ddl {

std::vector<std::string> retyped_columns(const AlterTableStmt& command);

void release_columns(Oid table, const AlterTableStmt& command);
void rebind_columns(Oid table, const std::vector<std::string>& columns);

// dbt widens a column by filling a new one, dropping the old with CASCADE and giving the new its
// name.  This binds the marts that lost their definitions by that.
void follow_renamed_column(TableId input);

}  // namespace late_arrival::ddl
