#include "capture/tally.hpp"

#include "journal/journal.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace late_arrival::capture {
namespace {

// About 10 MB.
constexpr std::size_t kMaxCells = 150'000;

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
    : source_{source}, consumer_{consumer}, counts_{tally_memory()} {}

std::int64_t& Tally::count_of(Cell cell) {
  if (counts_.size() >= kMaxCells) write();
  return counts_[cell];
}

void Tally::write(std::optional<MarkId> batch) {
  ++generation;
  if (counts_.empty()) return;

  const pg::ScratchContext scratch;
  const pg::Instant now = pg::clock_now();
  journal::Mark mark{source_, consumer_, {}, {}, {}, 0, now, now, pg::acting_role_name()};
  if (batch) mark.batches = {*batch};
  journal::Writer journal;
  for (const auto& [cell, rows] : counts_) {
    const pg::ContextSwitch per_mark = scratch.fresh();
    mark.kind = cell.kind;
    mark.rows = rows;
    mark.days = is_finite(cell.date) ? std::optional{DayRange{cell.date, cell.date}} : std::nullopt;
    if (cell.date == kOpenEnd) mark.days = kAllDays;
    mark.via = cell.kind == ChangeKind::dimension ? via : std::nullopt;
    mark.arrival = is_class(cell.kind) ? std::optional{cell.arrival} : std::nullopt;
    journal.append(mark);
  }
  counts_.clear();
}

}  // namespace late_arrival::capture
