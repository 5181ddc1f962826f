#include "core/date_set.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace late_arrival::inline core {

DateSet DateSet::everything() {
  DateSet set{kAllDays};
  set.add(std::nullopt);
  return set;
}

void DateSet::add(BusinessDate date) {
  if (date) {
    add(DayRange{*date, *date});
  } else {
    undated_ = true;
  }
}

void DateSet::add(DayRange range) {
  if (range.empty()) return;
  auto from = last_by_first_.lower_bound(range.first);
  if (from != last_by_first_.begin() && std::prev(from)->second >= range.first - 1) --from;
  const auto to = last_by_first_.upper_bound(range.last + 1);
  if (from != to) {
    range.first = std::min(range.first, from->first);
    range.last = std::max(range.last, std::prev(to)->second);
  }
  last_by_first_.emplace_hint(last_by_first_.erase(from, to), range.first, range.last);
}

void DateSet::add(const DateSet& other) {
  for (const DayRange range : other.ranges()) add(range);
  undated_ = undated_ || other.undated_;
}

bool DateSet::has_all_days() const {
  return last_by_first_.size() == 1 && ranges().front() == kAllDays;
}

bool DateSet::contains(BusinessDate date) const {
  if (!date) return undated_;
  const auto next = last_by_first_.upper_bound(*date);
  return next != last_by_first_.begin() && std::prev(next)->second >= *date;
}

DateSet DateSet::intersection(const DateSet& other) const {
  DateSet common;
  common.undated_ = undated_ && other.undated_;
  for (const DayRange range : ranges()) {
    auto theirs = other.last_by_first_.upper_bound(range.first);
    if (theirs != other.last_by_first_.begin()) --theirs;
    for (; theirs != other.last_by_first_.end() && theirs->first <= range.last; ++theirs) {
      common.add(
          DayRange{std::max(range.first, theirs->first), std::min(range.last, theirs->second)});
    }
  }
  return common;
}

DateSet DateSet::without(const DateSet& other) const {
  DateSet others;
  others.undated_ = !other.undated_;
  Day from = kOpenStart;
  for (const DayRange range : other.ranges()) {
    others.add(DayRange{from, range.first - 1});
    from = range.last + 1;
  }
  others.add(DayRange{from, kOpenEnd});
  return intersection(others);
}

std::vector<DayRange> DateSet::ranges() const {
  std::vector<DayRange> ranges;
  ranges.reserve(last_by_first_.size());
  for (const auto& [first, last] : last_by_first_) ranges.push_back({first, last});
  return ranges;
}

std::vector<Day> DateSet::firsts() const {
  std::vector<Day> days;
  std::ranges::transform(ranges(), std::back_inserter(days), &DayRange::first);
  return days;
}

std::vector<Day> DateSet::lasts() const {
  std::vector<Day> days;
  std::ranges::transform(ranges(), std::back_inserter(days), &DayRange::last);
  return days;
}

std::vector<DayRange> DateSet::covering_ranges(std::size_t limit) const {
  std::vector<DayRange> exact = ranges();
  if (exact.size() <= limit) return exact;

  // Keep the widest gaps.  Gap i lies between the ranges i - 1 and i.
  std::vector<std::size_t> gaps(exact.size() - 1);
  std::iota(gaps.begin(), gaps.end(), 1);
  const auto width = [&](std::size_t gap) { return exact[gap].first - exact[gap - 1].last; };
  std::ranges::stable_sort(gaps, std::greater{}, width);
  gaps.resize(std::max<std::size_t>(limit, 1) - 1);
  gaps.push_back(exact.size());
  std::ranges::sort(gaps);

  std::vector<DayRange> covering;
  std::size_t start = 0;
  for (const std::size_t gap : gaps) {
    covering.push_back({exact[start].first, exact[gap - 1].last});
    start = gap;
  }
  return covering;
}

std::vector<BusinessDate> DateSet::listed_dates() const {
  std::vector<BusinessDate> dates;
  for (const DayRange range : ranges()) {
    if (!range.can_be_listed()) continue;
    for (Day day = range.first; day <= range.last; day = day + 1) dates.emplace_back(day);
  }
  if (undated_) dates.emplace_back();
  return dates;
}

bool DateSet::can_be_listed() const {
  return std::ranges::all_of(ranges(), &DayRange::can_be_listed);
}

}  // namespace late_arrival::inline core
