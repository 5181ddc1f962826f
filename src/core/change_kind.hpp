// The kinds of change that a mark in the journal can record for a date.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

enum class ChangeKind : std::uint8_t {
  // Classes of rows.
  on_time,
  late,
  updated,
  deleted,
  undated,
  backfill,
  // An UPDATE moved a row from this date to another.  The row is counted as `updated` on the other.
  moved,
  // A table was replaced by a new one, and the row is in only one of the two.
  rebuilt,
  // A write to a table that has no business date, or a correction of a fact's surrogate key.
  dimension,
  // For the remaining kinds the changed rows are unknown, so a run rebuilds the dates.  They are: a
  // call of touch() or a change that fired no row trigger; a new query for the mart; a partition
  // that was dropped or detached; and a reason of our own to look again, such as a restore.
  touch,
  definition,
  partition_removed,
  recheck,
};

// These names are stored in the journal and the statistics.
inline constexpr std::array<std::string_view, 13> kChangeKindNames{
    "on_time", "late",      "updated", "deleted",    "undated",           "backfill", "moved",
    "rebuilt", "dimension", "touch",   "definition", "partition_removed", "recheck"};

constexpr std::string_view name_of(ChangeKind kind) {
  return kChangeKindNames.at(static_cast<std::size_t>(kind));
}

constexpr std::optional<ChangeKind> change_kind_named(std::string_view name) {
  const auto* found = std::find(kChangeKindNames.begin(), kChangeKindNames.end(), name);
  if (found == kChangeKindNames.end()) return std::nullopt;
  return static_cast<ChangeKind>(found - kChangeKindNames.begin());
}

constexpr bool is_class(ChangeKind kind) { return kind <= ChangeKind::backfill; }
constexpr bool stands_for_rows(ChangeKind kind) { return kind <= ChangeKind::dimension; }

// The kind that the views show.  Three of the kinds are internal, and appear as a related one.
constexpr ChangeKind shown_kind(ChangeKind kind) {
  if (kind == ChangeKind::moved) return ChangeKind::updated;
  return kind == ChangeKind::partition_removed || kind == ChangeKind::recheck ? ChangeKind::touch
                                                                              : kind;
}

constexpr bool is_late(BusinessDate date, Day arrival, std::int32_t late_after) {
  return date && arrival - *date > late_after;
}

// The class of an inserted row that is not part of a backfill.
constexpr ChangeKind classify(BusinessDate date, Day arrival, bool was_modified,
                              std::int32_t late_after) {
  if (!date) return ChangeKind::undated;
  if (is_late(date, arrival, late_after)) return ChangeKind::late;
  return was_modified ? ChangeKind::updated : ChangeKind::on_time;
}

}  // namespace late_arrival::inline core
