// Creating a mart's table, or fitting an existing one to its query.  All as the current role.
#pragma once

#include <vector>

#include "catalog/marts.hpp"
#include "pg/table.hpp"
#include "setup/column_renames.hpp"

namespace late_arrival::setup {

// Whether `column` can store values of the type of `value`.
bool can_hold(const pg::Column& column, const pg::Column& value);

Oid create_table(const pg::TableName& name, const std::vector<pg::Column>& columns,
                 const catalog::MartConfig& config);

// Adds the query's columns that the table lacks.  Fails if the table has a column that the query
// does not give, or one that cannot hold the query's values.
void fit_table(Oid table, const std::vector<pg::Column>& columns,
               const catalog::MartConfig& config);

// Replaces a table's rows with another's, in the columns that both have.
void copy_rows(Oid from, Oid to, const ColumnRenames& renames);

}  // namespace late_arrival::setup
