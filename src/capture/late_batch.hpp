// How late rows are stored: many to a row of late_batch, packed.
//
// Its `columns` begins with the format's version and how many columns the source has ever had, as
// in "format 1: 5".  The name and the form of each column that it has follow.  So the text comes
// back only if every name means the column that it meant before.  Version 0.1.0 wrote the count
// alone, and that means format 1.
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

struct PackedColumn {
  std::string name;
  pg::Form form;
  bool is_wanted = true;
};

// It takes no lock on the source, so the columns may be those of a partition, in the same order.
std::string pack_columns(Oid source, const std::vector<pg::TableColumn>& columns);
std::vector<PackedColumn> unpack_columns(pg::Value columns);

void pack_change(const LateChange& change, pg::Packer& changes);
LateChange unpack_change(pg::Unpacker& changes);

// Gives false for a row that was not copied.  A column that is not wanted comes as NULL.
bool unpack_row(pg::Unpacker& changes, const std::vector<PackedColumn>& columns,
                pg::RowValues& row);

}  // namespace late_arrival::capture
