#include "core/periods.hpp"

namespace late_arrival::inline core {
namespace {

constexpr std::size_t kMostBars = 72;
constexpr std::int64_t kLongestPeriod = 3660;

// The furthest day from `date` towards `bound` that still belongs to it.  A rule may evaluate the
// mart's formula hundreds of times for one answer, so the two likely ends are tried first.
Day furthest_day_of(Day date, Day bound, const DatePeriods::Rules& rules) {
  const auto belongs = [&](Day day) { return rules.date_holding(day) == date; };
  if (bound == date || !belongs(date + (bound > date ? 1 : -1))) return date;
  if (belongs(bound)) return bound;
  Day inside = date;
  for (Day outside = bound; std::abs(outside - inside) > 1;) {
    const Day middle = inside + (outside - inside) / 2;
    (belongs(middle) ? inside : outside) = middle;
  }
  return inside;
}

// A bar for each bucket from `first` to `last`.  Stops as soon as there are too many.
std::vector<DayRange> consecutive(Bucket bucket, Day first, Day last) {
  std::vector<DayRange> bars;
  for (Day start = first_of(bucket, first); start <= last && bars.size() <= kMostBars;
       start = bars.back().last + 1) {
    bars.push_back({start, last_of(bucket, start)});
  }
  return bars;
}

std::vector<DayRange> occupied(Bucket bucket, std::span<const Day> days) {
  std::vector<DayRange> bars;
  for (const Day day : days) {
    if (bars.empty() || bars.back().last < day)
      bars.push_back({first_of(bucket, day), last_of(bucket, day)});
  }
  return bars;
}

}  // namespace

DatePeriods::DatePeriods(const std::set<Day>& dates, const Rules& rules) {
  std::size_t long_ones = 0;
  for (auto next = dates.begin(); next != dates.end();) {
    const Day date = *next++;
    const Day earliest =
        std::max(date - kLongestPeriod, periods_.empty() ? kOpenStart : periods_.back().last + 1);
    Day latest = std::min(date + kLongestPeriod, next == dates.end() ? kOpenEnd : *next - 1);
    if (latest > date) latest = std::min(latest, rules.last_day_feeding(date));

    const DayRange period{furthest_day_of(date, earliest, rules),
                          rules.is_declared ? latest : furthest_day_of(date, latest, rules)};
    periods_.push_back(period);
    if (period.first < period.last) ++long_ones;
  }
  are_long_ = long_ones * 2 > periods_.size();
}

DayRange DatePeriods::around(Day day) const {
  const auto period = std::ranges::lower_bound(periods_, day, {}, &DayRange::last);
  return period != periods_.end() && period->first <= day ? *period : DayRange{day, day};
}

TimeAxis::TimeAxis(std::span<const Day> days) : bucket_{Bucket::day} {
  if (days.empty()) return;
  for (const Bucket bucket : {Bucket::day, Bucket::week, Bucket::month, Bucket::quarter}) {
    bucket_ = bucket;
    bars_ = consecutive(bucket, days.front(), days.back());
    if (bars_.size() <= kMostBars) return;
  }
  // One mistyped year must not squeeze all the other days into a single bar.
  skips_empty_ = true;
  for (const Bucket bucket : {Bucket::month, Bucket::quarter, Bucket::year}) {
    bucket_ = bucket;
    bars_ = occupied(bucket, days);
    if (bars_.size() <= kMostBars) return;
  }
}

TimeAxis::TimeAxis(std::span<const Day> days, const DatePeriods& periods) {
  if (days.empty()) return;
  std::vector<DayRange> shown = periods.all();
  if (shown.size() > kMostBars) {
    std::erase_if(shown, [&](DayRange period) {
      return period.last < days.front() || period.first > days.back();
    });
  }
  periods_in_bar_ = (shown.size() + kMostBars - 1) / kMostBars;
  for (std::size_t i = 0; i < shown.size(); i += periods_in_bar_)
    bars_.push_back({shown[i].first, shown[std::min(i + periods_in_bar_, shown.size()) - 1].last});
}

std::size_t TimeAxis::index_of(Day day) const {
  return std::ranges::lower_bound(bars_, day, {}, &DayRange::last) - bars_.begin();
}

}  // namespace late_arrival::inline core
