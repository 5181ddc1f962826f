// The copies of changed rows that a mark can carry, from which runs work without reading the table.
//
// A mark's `columns` gives the version of the format, then the number, length and type OID of each
// copied column: "1:2/4/23,5/-1/25" means the second column, an integer of four bytes, and the
// fifth, a text whose length varies.  A copy is not read if the column's type has changed since.  A
// business date of type date has "=" after its number.  To save space, its value is stored as NULL
// whenever it equals the mark's day.
//
// Its `changes` holds rows of those columns, each tagged with what happened to it.  Their order
// does not matter, so the changes of two marks can be joined end to end.
//
// If a mark has `columns`, its copies are complete: they include every change to those columns.  So
// an update of other columns leaves a mark with `columns` and no `changes`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "journal/mark.hpp"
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
inline constexpr std::size_t kBytesPerMark = std::size_t{100} * 1024;

// How to copy the rows of a table.
class CopyFormat {
 public:
  // `number` is the column's number in the watched table.  `position` is its index in the rows that
  // will be passed to pack(), which may be those of a partition.
  void add(AttrNumber number, Oid type, int position, bool is_marks_day = false);

  [[nodiscard]] const std::string& columns() const { return columns_; }
  [[nodiscard]] const std::vector<int>& positions() const { return positions_; }

  // `value_at` gives a NullableDatum for a position.
  template <typename ValueAt>
  void pack(const ValueAt& value_at, CopyTag tag, pg::Bytes& out) const {
    const auto unless_known = [&](int at) {
      const NullableDatum value = value_at(at);
      const bool is_known = at == day_position_ && is_finite(Day{DatumGetDateADT(value.value)});
      return NullableDatum{value.value, value.isnull || is_known};
    };
    rows_.pack(unless_known, static_cast<std::uint8_t>(tag), out);
  }
  void pack(const TupleTableSlot& row, CopyTag tag, pg::Bytes& out) const {
    pack([&](int at) { return NullableDatum{row.tts_values[at], row.tts_isnull[at]}; }, tag, out);
  }
  // Appends a row that was packed as `added` to `out`, with another tag.
  static void repack(std::string_view row, CopyTag tag, pg::Bytes& out) {
    pg::RowFormat::repack(row, static_cast<std::uint8_t>(tag), out);
  }

 private:
  std::string columns_ = "1:";
  std::vector<int> positions_;
  int day_position_ = -1;
  pg::RowFormat rows_;
};

// Reads some columns from copies.  Column number n goes to index n - 1 of the row.
class CopyReader {
 public:
  // Nothing if the copies lack one of the columns.
  static std::optional<CopyReader> of(std::string_view columns,
                                      const std::vector<pg::TableColumn>& wanted);

  // Takes a row off the front of the mark's changes.
  CopyTag unpack(const Mark& mark, std::string_view& changes, std::span<pg::Value> row) const;

 private:
  pg::RowFormat rows_;
  std::optional<int> day_position_;
};

}  // namespace late_arrival::journal
