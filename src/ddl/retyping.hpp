// ALTER COLUMN TYPE on a table that marts read.
//
// The server refuses it while a view or a trigger uses the column, and a mart's query is a view. So
// ours are taken away before the command, and made again from their text after it.
#pragma once

#include <string>
#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::ddl {

std::vector<std::string> retyped_columns(const AlterTableStmt& command);

void release_columns(Oid table, const std::vector<std::string>& columns);
void rebind_columns(Oid table, const std::vector<std::string>& columns);

}  // namespace late_arrival::ddl
