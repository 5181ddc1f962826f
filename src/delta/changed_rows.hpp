// A table's added and removed rows, read from the copies that pending marks carry.
#pragma once

#include <vector>

#include "journal/mark.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"

namespace late_arrival::delta {

// How a row, or a row of a query over such rows, changed.
//
// An amendment is an update of columns that are only summed or counted, such as a corrected amount.
// It cannot move the row to another group, nor change a maximum or a distinct count.
enum class Side : std::uint8_t { added, amended_to, amended_from, removed };
inline constexpr std::array kSides{Side::added, Side::amended_to, Side::amended_from,
                                   Side::removed};

constexpr bool is_gain(Side side) { return side == Side::added || side == Side::amended_to; }

struct WantedColumns {
  std::vector<pg::TableColumn> all;
  // An update that leaves these alone is an amendment.  Nothing if none is.
  std::optional<std::vector<pg::TableColumn>> decisive = {};
};

// The rows have all the table's columns, with NULL in those that are not wanted.  An update that
// changed no wanted column is left out.
class ChangedRows {
 public:
  ChangedRows(Oid table, const WantedColumns& wanted,
              const std::vector<const journal::Mark*>& marks, const pg::HeldSnapshot& snapshot);

  // Null if there are none.
  [[nodiscard]] const pg::NamedRows* on(Side side) const {
    const std::optional<pg::NamedRows>& rows = rows_.at(static_cast<std::size_t>(side));
    return rows ? &*rows : nullptr;
  }

 private:
  void add(Side side, const pg::RowValues& row);

  MemoryContext memory_ = CurrentMemoryContext;
  TupleDesc columns_;
  std::array<std::optional<pg::NamedRows>, kSides.size()> rows_;
};

}  // namespace late_arrival::delta
