// The "renames" argument of create_mart(), as in '{"amt": "revenue"}'.
//
// A dbt model passes it on every run, so a pair whose new name is in place already does nothing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/datum.hpp"

namespace late_arrival::setup {

class ColumnRenames {
 public:
  ColumnRenames() = default;
  // `columns` are those that the mart is to have.
  ColumnRenames(pg::Value given, const std::vector<std::string>& columns, const std::string& mart);

  // Renames the columns of an existing table, which the audit then follows.
  void apply_to_table(Oid table) const;
  // Records the renames in the audit when a new table replaces the mart's old one, so that there is
  // no column to rename.  `replaced` is the old table, or InvalidOid if it was dropped.
  void apply_to_history(TableId mart, Oid replaced) const;
  // Translates the column names of a replaced table to the new names.
  [[nodiscard]] std::vector<std::string> applied_to(std::vector<std::string> names) const;

 private:
  std::map<std::string, std::string> new_by_old_;
};

}  // namespace late_arrival::setup
