// A table's added and removed rows, read from the copies that pending marks carry.
#pragma once

#include <vector>

#include "journal/mark.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"

namespace late_arrival::delta {

// The rows have all the table's columns, with NULL in those that are not wanted.  An update removes
// one row and adds another, unless it changed no wanted column.
class ChangedRows {
 public:
  ChangedRows(Oid table, const std::vector<pg::TableColumn>& wanted,
              const std::vector<const journal::Mark*>& marks, const pg::HeldSnapshot& snapshot);

  [[nodiscard]] const pg::NamedRows& added() const { return added_; }
  [[nodiscard]] const pg::NamedRows& removed() const { return removed_; }

 private:
  pg::NamedRows added_;
  pg::NamedRows removed_;
};

}  // namespace late_arrival::delta
