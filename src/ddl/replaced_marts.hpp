// Stops dbt from replacing a mart that has final figures, as it would when the model is given
// another materialization.  No macro of our package need run then, so the server has to tell.
#pragma once

#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::ddl {

// dbt renames "daily" to "daily__dbt_backup", puts the new table or view in its place, commits,
// and only then drops the backup.  So the rename is the last step whose failure undoes everything.
void refuse_dbt_backup(const catalog::Mart& mart, const pg::TableName& before);

// For a seed, and in some versions for a materialized view, it drops the table outright.  It is
// then known by its application_name.  DROP SCHEMA goes through, since that is how CI cleans up.
void refuse_dbt_drop(const catalog::Mart& mart, Node* statement);

// An incremental model may drop columns before it writes.  The mart refuses the write, which undoes
// the drop only if there is a transaction.  Our own materialization always has one.
void refuse_dbt_column_drop(TableId table);

}  // namespace late_arrival::ddl
