#include "delta/changed_rows.hpp"

#include <algorithm>

#include "journal/copies.hpp"
#include "journal/stored_marks.hpp"

namespace late_arrival::delta {

ChangedRows::ChangedRows(Oid table, const std::vector<pg::TableColumn>& wanted,
                         const std::vector<const journal::Mark*>& marks,
                         const pg::HeldSnapshot& snapshot)
    : added_{"changed", pg::call(CreateTupleDescCopy, pg::OpenTable{table, NoLock}.get()->rd_att)},
      removed_{"changed", added_.columns()} {
  pg::RowValues row(added_.columns()->natts);
  pg::RowValues successor = row;
  const auto is_unchanged = [&](const pg::TableColumn& column) {
    return pg::is_identical(row[column.number - 1], successor[column.number - 1]);
  };

  for (const journal::Mark* mark : marks) {
    const auto reader = journal::CopyReader::of(mark->copied_columns.value(), wanted).value();
    journal::read_copies(*mark, snapshot, [&](std::string_view changes) {
      while (!changes.empty()) {
        const journal::CopyTag tag = reader.unpack(*mark, changes, row);
        if (tag == journal::CopyTag::replaced) {
          reader.unpack(*mark, changes, successor);
          if (std::ranges::all_of(wanted, is_unchanged)) continue;
          added_.add_row(successor);
        }
        (tag == journal::CopyTag::added ? added_ : removed_).add_row(row);
      }
    });
  }
}

}  // namespace late_arrival::delta
