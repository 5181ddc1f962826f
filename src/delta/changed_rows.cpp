#include "delta/changed_rows.hpp"

#include <algorithm>

#include "journal/copies.hpp"
#include "journal/stored_marks.hpp"

namespace late_arrival::delta {

ChangedRows::ChangedRows(Oid table, const WantedColumns& wanted,
                         const std::vector<const journal::Mark*>& marks,
                         const pg::HeldSnapshot& snapshot)
    : columns_{pg::call(CreateTupleDescCopy, pg::OpenTable{table, NoLock}.get()->rd_att)} {
  pg::RowValues row(columns_->natts);
  pg::RowValues successor = row;
  const auto is_unchanged = [&](const pg::TableColumn& column) {
    return pg::is_identical(row[column.number - 1], successor[column.number - 1]);
  };
  const auto add_update = [&] {
    if (std::ranges::all_of(wanted.all, is_unchanged)) return;
    const bool is_amended = wanted.decisive && std::ranges::all_of(*wanted.decisive, is_unchanged);
    add(is_amended ? Side::amended_from : Side::removed, row);
    add(is_amended ? Side::amended_to : Side::added, successor);
  };

  for (const journal::Mark* mark : marks) {
    const auto reader = journal::CopyReader::of(mark->copied_columns.value(), wanted.all).value();
    journal::read_copies(*mark, snapshot, [&](std::string_view changes) {
      while (!changes.empty()) {
        const journal::CopyTag tag = reader.unpack(*mark, changes, row);
        if (tag == journal::CopyTag::replaced) {
          reader.unpack(*mark, changes, successor);
          add_update();
        } else {
          add(tag == journal::CopyTag::added ? Side::added : Side::removed, row);
        }
      }
    });
  }
}

void ChangedRows::add(Side side, const pg::RowValues& row) {
  std::optional<pg::NamedRows>& rows = rows_.at(static_cast<std::size_t>(side));
  if (!rows) {
    const pg::ContextSwitch lasting{memory_};
    rows.emplace("changed", columns_);
  }
  rows->add_row(row);
}

}  // namespace late_arrival::delta
