// A mark says that some dates of a table changed, and may carry copies of the changed rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/change_kind.hpp"
#include "core/date_set.hpp"
#include "core/ids.hpp"
#include "pg/datum.hpp"

namespace late_arrival::journal {

// The consumer of marks that no mart should process, and that only feed the arrival statistics.
// Condensed marks have it too, and list their real consumers in Readers.
inline constexpr TableId kNobody{0};

struct Mark {
  TableId source{};
  // The one consumer that the mark is for, or nothing if it is for all.  If it equals `source`, the
  // mark is a mart's note to itself, and `days` are mart dates.
  std::optional<TableId> consumer;
  ChangeKind kind = ChangeKind::touch;
  // No value means the undated rows. kAllDays means every row, undated ones included.
  std::optional<DayRange> days;
  // Set when the rows count in the arrival statistics.
  std::optional<Day> arrival;
  std::int64_t rows = 0;
  pg::Instant first_written_at{};
  pg::Instant last_written_at{};
  std::string written_by;
  // The dimension whose change caused these rows to change.
  std::optional<TableId> via = {};
  // Set only on reading a mark that version 0.1.0 wrote for a dimension: the ids of its lists of
  // changed members.
  std::vector<MarkId> member_lists = {};
  // Set if the changed rows were copied: see journal/copies.hpp.
  std::optional<std::string> copied_columns = {};
  // Set only on reading: the addresses of the rows of change_log that hold the copies.
  std::vector<ItemPointerData> copies = {};
  // In a mark that a run leaves for the marts above it: the source whose writes `rows` counts.
  std::optional<TableId> origin = {};

  [[nodiscard]] DateSet dates() const {
    if (!days) return DateSet{std::nullopt};
    return *days == kAllDays ? DateSet::everything() : DateSet{*days};
  }

  // A sort key.  Marks with equal keys can be merged by absorb().
  [[nodiscard]] auto likeness() const {
    return std::tuple{days.has_value(),
                      days.value_or(kAllDays).first,
                      days.value_or(kAllDays).last,
                      source,
                      kind,
                      via,
                      origin,
                      member_lists.empty(),
                      written_by,
                      copied_columns};
  }

  void absorb(const Mark& like) {
    rows += like.rows;
    first_written_at = std::min(first_written_at, like.first_written_at);
    last_written_at = std::max(last_written_at, like.last_written_at);
    member_lists.insert(member_lists.end(), like.member_lists.begin(), like.member_lists.end());
    copies.insert(copies.end(), like.copies.begin(), like.copies.end());
  }
};

}  // namespace late_arrival::journal
