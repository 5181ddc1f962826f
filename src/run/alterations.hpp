// Records what happens to a mart's table other than by a run.
//
// The audit can reconstruct every row that the table should have: see audit/baselines.hpp.  So
// nothing has to be read before a command.  After it, the table is compared with that state, and
// each difference becomes an audit row.  A difference on a final date also raises an alert.  These
// functions need the mart's lock, or an exclusive lock on its table.
#pragma once

#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "pg/datum.hpp"

namespace late_arrival::run {

// Call it after DDL on the table, or when a table is adopted again or replaces the mart's.  It
// fails if the value of a column in `retyped` has changed on a final date.
void record_alteration(const catalog::Mart& mart, const std::string& reason,
                       const std::vector<std::string>& retyped = {});
// Records that the mart's table was dropped, unless that is already recorded.
void record_drop(catalog::Mart mart, const std::string& reason);
// Records a table that already has rows, and takes the name of a mart's table that was dropped.
void record_new_table(const catalog::Mart& mart);

// Whether the mart has rows on final dates.  It reads only the audit, so it works even if the mart
// is broken or its table is gone.
bool has_final_rows(const catalog::Mart& mart);

// The columns that an alteration dropped or emptied while they had final figures.  If such a column
// is added again, it must not be filled in as freely as a new one.
std::vector<std::string> lost_columns(TableId mart);

// `renames` is as in audit/renames.hpp.  The table need no longer be a mart.
void record_renames(TableId mart, pg::Value renames, const std::string& reason);
// After ALTER TABLE ... RENAME COLUMN.  The mart's query and configuration follow too.
void follow_column_rename(TableId mart, const std::string& old_name, const std::string& new_name);

}  // namespace late_arrival::run
