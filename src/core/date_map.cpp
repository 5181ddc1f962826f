#include "core/date_map.hpp"

#include <algorithm>

namespace late_arrival::inline core {
namespace {

// Applies `map` to each range.  Undated rows stay undated.
template <typename Map>
DateSet each_range(const DateSet& dates, Map map) {
  DateSet result;
  for (const DayRange range : dates.ranges()) result.add(map(range));
  if (dates.has_undated()) result.add(std::nullopt);
  return result;
}

DateSet forward(const step::AddDays& add, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    return DayRange{range.first + add.least, range.last + add.most};
  });
}

DateSet backward(const step::AddDays& add, const DateSet& dates) {
  return forward(step::AddDays{-add.most, -add.least}, dates);
}

DateSet forward(const step::AddMonths& add, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    return DayRange{add_months(range.first, add.months), add_months(range.last, add.months)};
  });
}

DateSet backward(const step::AddMonths& add, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    Day last = add_months(range.last, -add.months);
    // The end of a short month also receives the last days of a longer one.
    if (range.last == last_of(Bucket::month, range.last)) last = last_of(Bucket::month, last);
    return DayRange{add_months(range.first, -add.months), last};
  });
}

DateSet forward(const step::Truncate& truncate, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    const Day first = first_of(truncate.bucket, range.first);
    if (!range.can_be_listed()) return DateSet{DayRange{first, range.last}};
    DateSet starts;
    for (Day day = first; day <= range.last && is_finite(day);
         day = last_of(truncate.bucket, day) + 1) {
      starts.add(day);
    }
    return starts;
  });
}

DateSet backward(const step::Truncate& truncate, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    return DayRange{last_of(truncate.bucket, range.first - 1) + 1,
                    last_of(truncate.bucket, range.last)};
  });
}

DateSet forward(const step::Spread& spread, const DateSet& dates) {
  const bool unbounded = !spread.earlier || !spread.later;
  if (unbounded && dates.has_undated()) return DateSet::everything();
  DateSet result = each_range(dates, [&](DayRange range) {
    return DayRange{spread.earlier ? range.first - *spread.earlier : kOpenStart,
                    spread.later ? range.last + *spread.later : kOpenEnd};
  });
  if (unbounded && !result.empty()) result.add(std::nullopt);
  return result;
}

DateSet backward(const step::Spread& spread, const DateSet& dates) {
  return forward(step::Spread{spread.later, spread.earlier}, dates);
}

DateSet forward(const step::SpreadInBucket& spread, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    return DayRange{spread.earlier ? first_of(spread.bucket, range.first) : range.first,
                    spread.later ? last_of(spread.bucket, range.last) : range.last};
  });
}

DateSet backward(const step::SpreadInBucket& spread, const DateSet& dates) {
  return forward(step::SpreadInBucket{spread.bucket, spread.later, spread.earlier}, dates);
}

DateSet forward(const step::ParseKey& /*parse*/, const DateSet& dates) {
  return dates.has_undated() ? DateSet::everything() : dates;
}

DateSet backward(const step::ParseKey& /*parse*/, DateSet dates) {
  if (!dates.empty()) dates.add(std::nullopt);
  return dates;
}

bool is_spread(const Step& step) {
  return std::holds_alternative<step::Spread>(step) ||
         std::holds_alternative<step::SpreadInBucket>(step);
}

}  // namespace

DateMap DateMap::then(const DateMap& next) const {
  DateMap chain = *this;
  chain.steps_.insert(chain.steps_.end(), next.steps_.begin(), next.steps_.end());
  return chain;
}

DateSet DateMap::image(DateSet source_dates) const {
  for (const Step& step : steps_) {
    source_dates = std::visit([&](const auto& kind) { return forward(kind, source_dates); }, step);
  }
  return source_dates;
}

DateSet DateMap::preimage(DateSet mart_dates) const {
  std::for_each(steps_.rbegin(), steps_.rend(), [&](const Step& step) {
    mart_dates = std::visit([&](const auto& kind) { return backward(kind, mart_dates); }, step);
  });
  return mart_dates;
}

std::optional<DateMap> DateMap::shifted_back() const {
  std::vector<Step> back;
  for (const Step& step : steps_) {
    if (const auto* days = std::get_if<step::AddDays>(&step)) {
      back.insert(back.begin(), step::AddDays{-days->most, -days->least});
    } else if (const auto* months = std::get_if<step::AddMonths>(&step)) {
      // The last day of a short month stands for up to three more of a longer one.
      back.insert(back.begin(), {step::AddMonths{-months->months}, step::AddDays{0, 3}});
    } else {
      return std::nullopt;
    }
  }
  std::optional<DateMap> map{std::in_place};
  map->steps_.assign(back.begin(), back.end());
  return map;
}

DayRange DateMap::period_of(Day mart_date) const {
  DateMap nominal;
  std::ranges::remove_copy_if(steps_, std::back_inserter(nominal.steps_), is_spread);
  const std::vector<DayRange> days = nominal.preimage(DateSet{mart_date}).covering_ranges(1);
  return days.empty() ? DayRange{mart_date, mart_date} : days.front();
}

DateMap DateMap::nominal() const {
  DateMap nominal;
  std::ranges::remove_copy_if(steps_, std::back_inserter(nominal.steps_), [](const Step& step) {
    const auto* add = std::get_if<step::AddDays>(&step);
    return is_spread(step) || (add != nullptr && add->least != add->most);
  });
  return nominal;
}

Bucket DateMap::coarsest_bucket() const {
  Bucket coarsest = Bucket::day;
  for (const Step& step : steps_) {
    if (const auto* truncate = std::get_if<step::Truncate>(&step)) {
      coarsest = std::max(coarsest, truncate->bucket);
    }
  }
  return coarsest;
}

std::optional<Bucket> DateMap::as_bucket() const {
  if (steps_.empty()) return Bucket::day;
  const auto* truncate = std::get_if<step::Truncate>(&steps_.front());
  if (truncate == nullptr || steps_.size() > 1) return std::nullopt;
  return truncate->bucket;
}

bool DateMap::parses_keys() const {
  return std::ranges::any_of(
      steps_, [](const Step& step) { return std::holds_alternative<step::ParseKey>(step); });
}

bool DateMap::spreads() const { return std::ranges::any_of(steps_, is_spread); }

}  // namespace late_arrival::inline core
