// Counts and copies of rows, on their way to the journal.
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

// The rows of a cell become a mark.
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
  // Whether it has filled a mark already, and kept its memory for the next.
  bool has_overflowed = false;
};

// While it is set, writes to this source leave no marks.  The caller makes up for that.
inline std::optional<TableId> unmarked_source;

class Tally {
 public:
  // Its marks are for `consumer`, or for all.
  explicit Tally(TableId source, std::optional<TableId> consumer = std::nullopt);

  // They stay where they are until a write().  A full tally writes before it adds a cell.
  CellRows& rows_of(Cell cell);
  // Appends a mark for each cell, and starts again.
  void write();

  // From now on the caller copies those columns of each row that it counts, or none if null.
  void copy_columns(const std::string* columns);
  [[nodiscard]] bool is_copying() const { return copied_columns_.has_value(); }
  // For good.  The marks that have not been written yet will have no copies.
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

  // The dimension that its marks of that kind are on account of.
  std::optional<TableId> via;
  // Set if its copies are of use only to those who have not run meanwhile.
  std::optional<journal::Readers> readers;

  // Changes whenever any tally in this process lets go of its counts.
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
  // Written since the last write().
  std::size_t bytes_in_marks_ = 0;
  std::int64_t bytes_left_ = catalog::settings::max_copy_bytes();
};

}  // namespace late_arrival::capture
