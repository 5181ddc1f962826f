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

// The addressee of marks that are only there to be counted.
inline constexpr TableId kNobody{0};

struct Mark {
  TableId source{};
  // The only consumer that it is for.  If that is the source too, the dates are that mart's own.
  std::optional<TableId> consumer;
  ChangeKind kind = ChangeKind::touch;
  // Nothing stands for the undated rows.  All days includes them.
  std::optional<DayRange> days;
  // Set when the rows count in the arrival statistics.
  std::optional<Day> arrival;
  std::int64_t rows = 0;
  pg::Instant first_written_at{};
  pg::Instant last_written_at{};
  std::string written_by;
  // The dimension on whose account the rows changed.
  std::optional<TableId> via = {};
  // In a mark as read, if version 0.1.0 wrote it for a dimension: the ids of its lists of members.
  std::vector<MarkId> member_lists = {};
  // Set if the changed rows were copied: see journal/copies.hpp.
  std::optional<std::string> copied_columns = {};
  // In a mark as read, the rows of the change log that hold the copies.
  std::vector<ItemPointerData> copies = {};
  // In a mark that a run leaves for the marts above it, the table whose rows it counts.
  std::optional<TableId> origin = {};

  [[nodiscard]] DateSet dates() const {
    if (!days) return DateSet{std::nullopt};
    return *days == kAllDays ? DateSet::everything() : DateSet{*days};
  }

  // Orders marks so that those are equal which can be made one.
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
