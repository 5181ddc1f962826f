#include "core/date_grid.hpp"

#include <algorithm>
#include <map>

namespace late_arrival::inline core {
namespace {

// A source may have changed its step, so only its latest dates count.
constexpr std::size_t kDatesToFit = 100;
constexpr std::size_t kFewestLooseDates = 6;

}  // namespace

DateGrid DateGrid::fitted_to(std::span<const Day> dates) {
  dates = dates.last(std::min(dates.size(), kDatesToFit));
  const DateGrid daily{Day{}, {0, 1}};
  if (dates.size() < 2) return daily;

  // For each gap between neighbours: how often it occurs, and a date that it follows.
  std::map<std::int64_t, std::pair<int, Day>> gaps;
  for (std::size_t i = 1; i < dates.size(); ++i) {
    auto& [times, after] = gaps[dates[i] - dates[i - 1]];
    ++times;
    after = dates[i - 1];
  }
  const auto usual =
      std::ranges::max_element(gaps, {}, [](const auto& gap) { return gap.second.first; });
  const auto days = static_cast<std::int32_t>(std::min<std::int64_t>(usual->first, 366));
  const Day anchor = usual->second.second;
  const std::int32_t months = std::max((days + 15) / 30, 1);

  const auto fits = [&](const DateGrid& grid) {
    const auto on_grid = std::ranges::count_if(
        dates, [&](Day date) { return grid.date_of(grid.period_of(date)) == date; });
    return on_grid * 10 >= std::ssize(dates) * 9;
  };
  for (const DateGrid& grid : {DateGrid{anchor, {months, 0}, true}, DateGrid{anchor, {months, 0}},
                               DateGrid{anchor, {0, days}}, DateGrid{anchor, {0, 7}}}) {
    if (fits(grid)) return grid;
  }
  return loosely_fitted_to(dates).value_or(daily);
}

// The first working day of each month is on no exact grid.  But months that begin on the right day
// have one such date each, and so do weeks whose date is moved by holidays.
std::optional<DateGrid> DateGrid::loosely_fitted_to(std::span<const Day> dates) {
  if (dates.size() < kFewestLooseDates) return std::nullopt;
  const bool is_monthly = dates.back() - dates.front() > 14 * std::ssize(dates);
  std::optional<DateGrid> best;
  std::int64_t least_offsets = 0;
  for (int start = 0; start < (is_monthly ? 28 : 7); ++start) {
    const DateGrid grid{Day{start}, is_monthly ? Period{1, 0} : Period{0, 7}};
    std::int64_t offsets = 0;
    std::int64_t in_step = 0;
    for (std::size_t i = 1; i < dates.size(); ++i) {
      const std::int64_t period = grid.period_of(dates[i]);
      const std::int64_t offset = dates[i] - grid.date_of(period);
      offsets += offset;
      const bool is_early = offset <= (is_monthly ? 10 : 2);
      in_step += is_early && period == grid.period_of(dates[i - 1]) + 1 ? 1 : 0;
    }
    if (in_step * 10 < (std::ssize(dates) - 1) * 9 || (best && offsets >= least_offsets)) continue;
    best = grid;
    least_offsets = offsets;
  }
  return best;
}

Day DateGrid::date_of(std::int64_t period) const {
  if (step_.months == 0) return anchor_ + period * step_.days;
  const Day date = add_months(anchor_, period * step_.months);
  return has_month_ends_ ? last_of(Bucket::month, date) : date;
}

std::int64_t DateGrid::period_of(Day day) const {
  if (step_.months == 0) return floor_div(day - anchor_, step_.days);
  const auto month_number = [](CivilDate date) { return date.year * 12 + date.month; };
  const std::int64_t period =
      floor_div(month_number(to_civil(day)) - month_number(to_civil(anchor_)), step_.months);
  return date_of(period) <= day ? period : period - 1;
}

}  // namespace late_arrival::inline core
