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
  // For a table that takes the place of another, which may have been dropped.
  void apply_to_history(TableId mart, Oid replaced) const;
  // The names that the columns of such a table have from now on.
  [[nodiscard]] std::vector<std::string> applied_to(std::vector<std::string> names) const;

 private:
  std::map<std::string, std::string> new_by_old_;
};

}  // namespace late_arrival::setup
