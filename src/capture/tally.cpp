#include "capture/tally.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace late_arrival::capture {
namespace {

// About 15 MB.
constexpr std::size_t kMaxCells = 110'000;
// A cell can be this large only if a single row is.
constexpr std::size_t kMaxBytesOfCell = std::size_t{32} * 1024 * 1024;

std::pmr::memory_resource* tally_memory() {
  static auto* const kResource = new pg::ContextResource{pg::call([] {
    return AllocSetContextCreate(TopMemoryContext, "late_arrival counts", ALLOCSET_SMALL_SIZES);
  })};
  return kResource;
}

}  // namespace

std::size_t Tally::Hash::operator()(Cell cell) const noexcept {
  return hash_combine(murmurhash32(number_of(cell.date)),
                      number_of(cell.arrival) * 16U + static_cast<unsigned>(cell.kind));
}

Tally::Tally(TableId source, std::optional<TableId> consumer)
    : source_{source}, consumer_{consumer}, cells_{tally_memory()} {}

CellRows& Tally::rows_of(Cell cell) {
  if (cells_.size() >= kMaxCells) write();
  return cells_[cell];
}

void Tally::copy_columns(const std::string* columns) {
  if (bytes_left_ <= 0) columns = nullptr;
  if (columns != nullptr ? copied_columns_ == *columns : !copied_columns_) return;
  write();
  copied_columns_ = columns != nullptr ? std::optional{*columns} : std::nullopt;
}

void Tally::stop_copying() {
  if (!is_copying()) return;
  copied_columns_.reset();
  bytes_left_ = 0;
  bytes_in_memory_ = 0;
  for (auto& [cell, rows] : cells_) rows.copies = pg::Bytes{};
}

void Tally::make_room(Cell cell, CellRows& rows) {
  if (bytes_left_ < 0 || rows.copies.size() > kMaxBytesOfCell) return stop_copying();
  if (bytes_in_memory_ >= kMaxBytesInMemory) return write();

  const pg::ScratchContext scratch;
  const pg::ContextSwitch for_this_mark = scratch.fresh();
  journal::Writer journal;
  journal::Mark mark = blank_mark();
  append(journal, mark, cell, rows);
  if (std::exchange(rows.has_overflowed, true)) bytes_in_memory_ -= rows.copies.size();
  rows.count = 0;
  rows.copies.clear();
}

journal::Mark Tally::blank_mark() const {
  const pg::Instant now = pg::clock_now();
  journal::Mark mark{source_, consumer_, {}, {}, {}, 0, now, now, pg::acting_role_name()};
  mark.copied_columns = copied_columns_;
  return mark;
}

void Tally::append(journal::Writer& journal, journal::Mark& mark, Cell cell, const CellRows& rows) {
  if (unmarked_source == source_) return;
  mark.kind = cell.kind;
  mark.rows = stands_for_rows(cell.kind) ? rows.count : 0;
  mark.days = is_finite(cell.date) ? std::optional{DayRange{cell.date, cell.date}} : std::nullopt;
  if (cell.date == kOpenEnd) mark.days = kAllDays;
  mark.via = cell.kind == ChangeKind::dimension ? via : std::nullopt;
  mark.arrival = is_class(cell.kind) ? std::optional{cell.arrival} : std::nullopt;
  journal.append(mark, pg::view_of(rows.copies), readers ? &*readers : nullptr);
  bytes_in_marks_ += rows.copies.size();
}

void Tally::write() {
  ++generation;
  if (cells_.empty()) return;

  const pg::ScratchContext scratch;
  journal::Mark mark = blank_mark();
  journal::Writer journal;
  for (const auto& [cell, rows] : cells_) {
    const pg::ContextSwitch per_mark = scratch.fresh();
    if (rows.count > 0) append(journal, mark, cell, rows);
  }
  journal::count_copies(std::exchange(bytes_in_marks_, 0));
  cells_.clear();
  bytes_in_memory_ = 0;
}

}  // namespace late_arrival::capture
