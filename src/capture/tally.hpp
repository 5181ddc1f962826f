// Counts of rows, on their way to the journal.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <unordered_map>

#include "core/change_kind.hpp"
#include "core/ids.hpp"
#include "pg/datum.hpp"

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

class Tally {
 public:
  // Its marks are for `consumer`, or for all.
  explicit Tally(TableId source, std::optional<TableId> consumer = std::nullopt);

  // The count stays where it is until a write().  A full tally writes before it adds a cell.
  std::int64_t& count_of(Cell cell);
  // Appends a mark for each cell, and starts again.  `batch` holds the late ones among the rows.
  void write(std::optional<MarkId> batch = std::nullopt);

  // The dimension that its marks of that kind are on account of.
  std::optional<TableId> via;

  // Changes whenever any tally in this process lets go of its counts.
  static inline std::uint64_t generation = 1;

 private:
  struct Hash {
    std::size_t operator()(Cell cell) const noexcept;
  };

  TableId source_;
  std::optional<TableId> consumer_;
  std::pmr::unordered_map<Cell, std::int64_t, Hash> counts_;
};

}  // namespace late_arrival::capture
