// A tally counts and copies changed rows in memory, and turns them into marks.
//
// Rows are grouped in cells, by business date, arrival day and kind.  A COPY of 10,000 sales for
// two dates fills two cells, and each becomes a mark.  A cell whose copies outgrow
// journal::kBytesPerMark becomes several marks.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string>
#include <unordered_map>

#include "catalog/settings.hpp"
#include "core/change_kind.hpp"
#include "core/ids.hpp"
#include "journal/copies.hpp"
#include "journal/stored_marks.hpp"

namespace late_arrival::capture {

struct Cell {
  Day date;  // kOpenStart for undated rows, kOpenEnd for rows of any date
  Day arrival;
  ChangeKind kind;

  static Cell of(BusinessDate date, Day arrival, ChangeKind kind) {
    return {date.value_or(kOpenStart), arrival, kind};
  }
  bool operator==(const Cell&) const = default;
};

struct CellRows {
  std::int64_t count = 0;
  pg::Bytes copies;
  // Whether the cell has filled a mark already.  Its buffer is kept for the next mark.
  bool has_overflowed = false;
};

// While this is set, writes to that source leave no marks.  Whoever sets it must mark the changes
// in another way.
inline std::optional<TableId> unmarked_source;

class Tally {
 public:
  // Its marks are addressed to `consumer`, or to all consumers if that is not given.
  explicit Tally(TableId source, std::optional<TableId> consumer = std::nullopt);

  // The reference is valid until the next write().  If the tally is full, this calls write() first.
  CellRows& rows_of(Cell cell);
  // Appends a mark for each cell, and starts again.
  void write();

  // From now on the caller copies those columns of each row that it counts, or none if null.
  void copy_columns(const std::string* columns);
  [[nodiscard]] bool is_copying() const { return copied_columns_.has_value(); }
  // Gives up copying for the rest of the tally's life.  Marks not yet written will have no copies.
  void stop_copying();
  // Call it after adding a whole change to a cell's copies.  It may write().
  void note_copied(Cell cell, CellRows& rows, std::size_t bytes) {
    bytes_in_memory_ += bytes;
    bytes_left_ -= static_cast<std::int64_t>(bytes);
    if (rows.copies.size() >= journal::kBytesPerMark || bytes_in_memory_ >= kMaxBytesInMemory ||
        bytes_left_ < 0) [[unlikely]] {
      make_room(cell, rows);
    }
  }

  // For marks of kind `dimension`: the dimension whose change caused these rows to be updated.
  std::optional<TableId> via;
  // Set if a mart may use the copies only if it has not run meanwhile: see journal::Readers.
  std::optional<journal::Readers> readers;

  // Incremented whenever any tally in this process is written or discarded, so that code which has
  // cached a pointer into one knows to look it up again.
  static inline std::uint64_t generation = 1;

 private:
  static constexpr std::size_t kMaxBytesInMemory = std::size_t{8} * 1024 * 1024;

  struct Hash {
    std::size_t operator()(Cell cell) const noexcept;
  };

  void make_room(Cell cell, CellRows& rows);
  [[nodiscard]] journal::Mark blank_mark() const;
  void append(journal::Writer& journal, journal::Mark& mark, Cell cell, const CellRows& rows);

  TableId source_;
  std::optional<TableId> consumer_;
  std::pmr::unordered_map<Cell, CellRows, Hash> cells_;
  std::optional<std::string> copied_columns_;
  std::size_t bytes_in_memory_ = 0;
  // The bytes of copies that have gone into marks since the last write().
  std::size_t bytes_in_marks_ = 0;
  std::int64_t bytes_left_ = catalog::settings::max_copy_bytes();
};

}  // namespace late_arrival::capture
