// DDL that changes the figures in a mart's own table, which the audit has to record.  These do
// nothing for a table that is not a mart.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::ddl {

// Columns were added, dropped or given another type.
void record_columns_of_mart(TableId id, const char* command,
                            const std::vector<std::string>& retyped = {});
// A partition with rows was attached, detached or dropped.
void record_partitions_of_mart(TableId id, const char* command);
// A composite type has other attributes, or an enum another label.
void record_type_change(Oid type, const AlterEnumStmt* labels);

}  // namespace late_arrival::ddl
