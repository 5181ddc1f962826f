#include "finality/lateness.hpp"

namespace late_arrival::finality {
namespace {

// Only a tracked source has a late_after.  Any other cause, such as a joined table or a new query,
// uses the longest late_after among the sources under the mart.
std::int32_t late_after_of(TableId table, TableId mart) {
  const auto own = [](TableId id) -> std::optional<std::int32_t> {
    const std::optional<catalog::Source> source = catalog::sources::find(id);
    return source && source->config.is_tracked() ? std::optional{source->config.late_after}
                                                 : std::nullopt;
  };
  std::optional<std::int32_t> days = own(table);
  if (days) return *days;
  for (const TableId below : mart::with_upstream({mart})) {
    for (const TableId input : catalog::marts::inputs_of(below)) days = std::max(days, own(input));
  }
  return days.value_or(0);
}

}  // namespace

// A period never ends before its date.  So the cheap test of the date comes first, and recent
// writes to a daily mart never need the periods worked out.
bool Lateness::is_late(Day date, const journal::Mark& mark) {
  const TableId table = mark.origin.value_or(mark.source);
  if (!late_after_.contains(table)) late_after_[table] = late_after_of(table, plan_.mart().id);
  const Day first_in_time =
      plan_.shape().zone().day_of(mark.last_written_at) - late_after_.at(table);
  return date < first_in_time && period_end(date) < first_in_time;
}

// Working out the periods analyses the marts underneath.  If one is broken, fall back to the date
// itself instead of failing this run.
Day Lateness::period_end(Day date) {
  if (!std::exchange(has_tried_periods_, true))
    plan_.try_shortcut([&] { periods_.emplace(plan_, rules_.policy().options.period, dates_); });
  return periods_ ? periods_->last_day_feeding(date, Overlap::is_ignored) : date;
}

}  // namespace late_arrival::finality
