// The rows that were inserted into a table or deleted from it, read from the copies in pending
// marks.  This is the signed bag dR of delta/layers.hpp, kept as a set of rows for each Side.
// Changes to stored groups take the same form.
#pragma once

#include <map>
#include <vector>

#include "journal/copies.hpp"
#include "journal/stored_marks.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart {

// Whether a changed row, or a result computed from such rows, is to be added or subtracted.
//
// An ordinary update is a row `removed` and a row `added`. An amendment is an update of columns
// that are only summed or counted, such as a corrected amount.  It cannot move the row to another
// group, or change a maximum or a distinct count, so those need not be computed again.
enum class Side : std::uint8_t { added, amended_to, amended_from, removed };
inline constexpr std::array kSides{Side::added, Side::amended_to, Side::amended_from,
                                   Side::removed};

constexpr bool is_gain(Side side) { return side == Side::added || side == Side::amended_to; }

// The columns of a table that a query needs from its copies.
struct WantedColumns {
  std::vector<pg::TableColumn> all;
  // An update that changes none of these is an amendment.  Without a value, no update is one.
  std::optional<std::vector<pg::TableColumn>> decisive = {};
  // A cache, keyed by a mark's `copied_columns`. Most of a table's marks have the same.
  mutable std::map<std::string, std::optional<journal::CopyReader>> readers = {};

  // Null unless the mark has copies of all its changes to those columns.
  [[nodiscard]] const journal::CopyReader* reader_for(const journal::Mark& mark) const;
};

// Gets a row as it was and as it is.  The first is null for an insert, and the second for a delete.
using CopyHandler = std::function<void(pg::RowValues*, pg::RowValues*)>;
// `row` is a template for the rows passed to `on_change`. Wanted column number n is filled in at
// index n - 1.
void for_each_copy(const journal::Mark& mark, const WantedColumns& wanted,
                   const journal::CopyLog& log, pg::RowValues row, const CopyHandler& on_change);
bool are_alike_in(const std::vector<pg::TableColumn>& columns, const pg::RowValues& left,
                  const pg::RowValues& right);

class ChangedRows {
 public:
  explicit ChangedRows(TupleDesc columns) : columns_{columns} {}
  // The rows have all the table's columns.  Tagged rows have one more: an integer by which the
  // caller can tell which mark each row came from.
  explicit ChangedRows(Oid table, bool are_tagged = false);

  void add(Side side, const pg::RowValues& row);
  // Adds the mark's copies, with NULL in the columns that are not wanted.  It skips updates that
  // changed no wanted column.  Returns whether it added any row.
  bool add_copies(const journal::Mark& mark, const WantedColumns& wanted,
                  const journal::CopyLog& log, int tag = 0);
  void clear();

  [[nodiscard]] TupleDesc columns() const { return columns_; }
  [[nodiscard]] bool are_tagged() const { return are_tagged_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // Null if there are none.
  [[nodiscard]] const pg::NamedRows* on(Side side) const {
    const std::optional<pg::NamedRows>& rows = rows_.at(static_cast<std::size_t>(side));
    return rows && rows->size() > 0 ? &*rows : nullptr;
  }

 private:
  // The rows may be added in a subtransaction, and outlast it.
  MemoryContext memory_ = CurrentMemoryContext;
  ResourceOwner owner_ = CurrentResourceOwner;
  TupleDesc columns_;
  bool are_tagged_ = false;
  std::int64_t size_ = 0;
  std::array<std::optional<pg::NamedRows>, kSides.size()> rows_;
};

}  // namespace late_arrival::mart
