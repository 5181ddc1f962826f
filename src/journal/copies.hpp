// The copies of changed rows that a mark can carry, from which runs work without reading the table.
//
// A mark's `columns` gives the version of the format, then the number and the length of each copied
// column: "1:2/4,5/-1" means the second column, of four bytes, and the fifth, whose length varies.
// Its `changes` holds rows of those columns, each tagged with what happened to it.  Their order does
// not matter, so the changes of two marks can be joined end to end.
//
// A mark that has `columns` has all of its changes to those columns.  An update of other columns
// leaves a mark with none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pg/row_format.hpp"
#include "pg/table.hpp"

namespace late_arrival::journal {

enum class CopyTag : std::uint8_t {
  added,
  removed,
  // Removed by an update, whose added row comes next.
  replaced
};

// A mark gets about this many bytes of changes at most.  Large marks keep the journal short.
inline constexpr std::size_t kBytesPerMark = std::size_t{256} * 1024;

// How to copy the rows of a table.
class CopyFormat {
 public:
  // `number` is the column's in the watched table, and `position` where a row to be copied has it.
  void add(AttrNumber number, Oid type, int position);

  [[nodiscard]] const std::string& columns() const { return columns_; }
  [[nodiscard]] const std::vector<int>& positions() const { return positions_; }
  [[nodiscard]] const pg::RowFormat& rows() const { return rows_; }

 private:
  std::string columns_ = "1:";
  std::vector<int> positions_;
  pg::RowFormat rows_;
};

// How to read the wanted columns from a mark's copies, each into the position before its number.
// Nothing if the copies lack one of them.
std::optional<pg::RowFormat> format_for_reading(std::string_view columns,
                                                const std::vector<pg::TableColumn>& wanted);

}  // namespace late_arrival::journal
