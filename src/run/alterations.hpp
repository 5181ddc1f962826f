// Records what happens to a mart's table other than by a run.
//
// The audit knows every row that the table should have: see audit/baselines.hpp.  So nothing has to
// be looked at before a command.  After it, whatever differs becomes audit rows, with an alert if
// any is of a final date.  Each of these needs the mart's lock, or an exclusive one on its table.
#pragma once

#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "pg/datum.hpp"

namespace late_arrival::run {

// After DDL on the table, or when a table is adopted again or takes another's place.  It fails if a
// column in `retyped` has another value on a final date.
void record_alteration(const catalog::Mart& mart, const std::string& reason,
                       const std::vector<std::string>& retyped = {});
// For a table that is gone.  It does nothing if that is on record.
void record_drop(catalog::Mart mart, const std::string& reason);
// For a table that has rows of its own, and takes the name of one that was dropped.
void record_new_table(const catalog::Mart& mart);

// It goes by the audit, so the mart may be broken or its table gone.
bool has_final_rows(const catalog::Mart& mart);

// The columns whose final figures went by an alteration.  One that comes back is not new.
std::vector<std::string> lost_columns(TableId mart);

// `renames` is as in audit/renames.hpp.  The table need no longer be a mart.
void record_renames(TableId mart, pg::Value renames, const std::string& reason);
// After ALTER TABLE ... RENAME COLUMN.  The mart's query and configuration follow too.
void follow_column_rename(TableId mart, const std::string& old_name, const std::string& new_name);

}  // namespace late_arrival::run
