// Stops dbt from replacing a mart that has final figures, as it would if the model were given
// another materialization.  No macro of our package is sure to run in that case, so the server has
// to recognise dbt's commands.
#pragma once

#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::ddl {

// dbt renames "daily" to "daily__dbt_backup", puts the new table or view in its place, commits,
// and only then drops the backup.  So the rename is the last step whose failure undoes everything.
void refuse_dbt_backup(const catalog::Mart& mart, const pg::TableName& before);

// For a seed, and in some versions for a materialized view, dbt drops the table outright.  It is
// then recognised by its application_name.  DROP SCHEMA is allowed, since that is how CI cleans up.
void refuse_dbt_drop(const catalog::Mart& mart, Node* statement);

// An incremental model may drop columns before it writes rows.  The mart refuses the write, but
// that undoes the drop only inside a transaction.  So a drop outside of one is refused.  Our own
// materialization always has a transaction.
void refuse_dbt_column_drop(TableId table);

}  // namespace late_arrival::ddl
