// What happened to a date: the classes of rows, and the changes that are not rows.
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
  // The date that an updated row left.  The row is counted on the date that it went to.
  moved,
  // A row that a rebuilt table has and the one it replaced had not, or the other way round.
  rebuilt,
  // A write to a joined table.
  dimension,
  // Changes whose rows are unknown.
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

// The kinds that users know.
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
