// How late rows are stored: many to a row of late_batch, packed.
//
// Its `columns` begins with the format's version, "format 2".  The name and the pg::Form of each
// column follow.  Version 0.1.0 wrote a bare count as the header, which is still read.  Only
// format 2 can omit a value that an update did not change.
//
// Its `changes` holds, for each change, the class, the business date, the arrival day and the
// arrival time; then the row before it, unless it is an insert, and the row after it, unless it is
// a delete.  A row is a 1 and its values, or a 0 if it could not be copied.
#pragma once

#include <string>
#include <vector>

#include "core/change_kind.hpp"
#include "pg/packing.hpp"
#include "pg/query.hpp"
#include "pg/table.hpp"

namespace late_arrival::capture {

struct LateChange {
  ChangeKind kind;
  Day date;
  Day arrival;
  pg::Instant arrived_at;

  [[nodiscard]] bool has_old_row() const { return kind != ChangeKind::late; }
  [[nodiscard]] bool has_new_row() const { return kind != ChangeKind::deleted; }
};

std::string pack_columns(const std::vector<pg::TableColumn>& columns);
void pack_change(const LateChange& change, pg::Packer& changes);

}  // namespace late_arrival::capture
