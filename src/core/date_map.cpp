#include "core/date_map.hpp"

#include <algorithm>
#include <array>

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

// For each kind of step, forward() gives the image and backward() the preimage.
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
    // Adding a month to 29, 30 or 31 January 2024 gives 29 February, so the preimage of a month's
    // last day runs to the end of the other month.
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

DateSet forward(const step::LookUp& table, const DateSet& dates) {
  DateSet result;
  const auto add = [&](BusinessDate first, BusinessDate last) {
    for (auto pair = std::ranges::lower_bound(*table.forth, first, {}, &step::LookUp::Pair::first);
         pair != table.forth->end() && pair->first <= last; ++pair) {
      result.add(pair->second);
    }
  };
  if (dates.has_undated()) add(std::nullopt, std::nullopt);
  for (const DayRange range : dates.ranges()) add(range.first, range.last);
  return result;
}

DateSet backward(const step::LookUp& table, const DateSet& dates) {
  return forward(step::LookUp{table.back, table.forth}, dates);
}

DateSet forward(const step::Lasts& lasts, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    return DayRange{lasts.period.earliest_start_for(range.first), range.last};
  });
}

DateSet backward(const step::Lasts& lasts, const DateSet& dates) {
  return each_range(dates, [&](DayRange range) {
    return DayRange{range.first, lasts.period.last_day_from(range.last)};
  });
}

std::array<BusinessDate, 2> dates_of(const step::Formula& formula, Day day) {
  const auto [at_midnight, at_noon] = formula.evaluate(day);
  return {formula.is_by_noon ? at_noon : at_midnight, at_noon};
}

DateSet forward(const step::Formula& formula, const DateSet& dates) {
  if (!dates.can_be_listed() || dates.has_undated()) return DateSet::everything();
  DateSet result;
  for (const BusinessDate day : dates.listed_dates()) {
    for (const BusinessDate date : dates_of(formula, day.value())) result.add(date);
  }
  return result;
}

// If the formula's results have not passed the range after a century of days, every later day is
// taken to feed the range.
DateSet backward(const step::Formula& formula, const DateSet& dates) {
  constexpr std::int64_t kDaysToTry = 400;
  return each_range(dates, [&](DayRange range) {
    if (!range.can_be_listed()) return DateSet{kAllDays};
    DateSet days;
    Day last_to_try = range.last + kDaysToTry;
    for (Day day = range.first - kDaysToTry; day <= last_to_try; day = day + 1) {
      if (!is_finite(day) || day - range.last > DayRange::kMaxListedDays) {
        days.add(DayRange{day, kOpenEnd});
        break;
      }
      for (const BusinessDate date : dates_of(formula, day)) {
        if (!date || *date > range.last) continue;
        last_to_try = std::max(last_to_try, day + kDaysToTry);
        if (*date >= range.first) days.add(day);
      }
    }
    return days;
  });
}

bool is_doubt(const Step& step) {
  const auto* add = std::get_if<step::AddDays>(&step);
  return add != nullptr && add->least != add->most;
}

Step by_noon(Step step) {
  if (auto* formula = std::get_if<step::Formula>(&step)) formula->is_by_noon = true;
  return step;
}

bool is_spread(const Step& step) {
  return std::holds_alternative<step::Spread>(step) ||
         std::holds_alternative<step::SpreadInBucket>(step);
}

}  // namespace

step::LookUp step::LookUp::of(std::vector<Pair> pairs) {
  std::ranges::sort(pairs);
  auto forth = std::make_shared<const std::vector<Pair>>(pairs);
  for (auto& [day, date] : pairs) std::swap(day, date);
  std::ranges::sort(pairs);
  return {std::move(forth), std::make_shared<const std::vector<Pair>>(std::move(pairs))};
}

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
      // 28 February may have come from any of 28 to 31 January, so allow three more days.
      back.insert(back.begin(), {step::AddMonths{-months->months}, step::AddDays{0, 3}});
    } else {
      return std::nullopt;
    }
  }
  std::optional<DateMap> map{std::in_place};
  map->steps_.assign(back.begin(), back.end());
  return map;
}

std::optional<step::AddDays> DateMap::as_shift() const {
  step::AddDays all{0, 0};
  for (const Step& step : steps_) {
    if (const auto* days = std::get_if<step::AddDays>(&step)) {
      all = {all.least + days->least, all.most + days->most};
    } else if (const auto* add = std::get_if<step::AddMonths>(&step)) {
      const auto [least, most] = std::minmax({add->months * 28, add->months * 31});
      all = {all.least + least, all.most + most};
    } else {
      return std::nullopt;
    }
  }
  return all;
}

Day DateMap::last_day_feeding(Day mart_date, Overlap overlap) const {
  DateMap ahead;
  for (const Step& step : steps_) {
    if (const auto* spread = std::get_if<step::Spread>(&step)) {
      ahead.steps_.emplace_back(step::Spread{spread->earlier.value_or(0), 0});
    } else if (overlap == Overlap::counts) {
      ahead.steps_.push_back(step);
    } else if (!is_doubt(step)) {
      ahead.steps_.push_back(by_noon(step));
    }
  }
  const std::vector<Day> lasts = ahead.preimage(DateSet{mart_date}).lasts();
  return lasts.empty() ? mart_date : std::max(mart_date, lasts.back());
}

bool DateMap::looks_ahead_without_bound() const {
  return std::ranges::any_of(steps_, [](const Step& step) {
    const auto* spread = std::get_if<step::Spread>(&step);
    return spread != nullptr && !spread->earlier;
  });
}

bool DateMap::has_doubt() const { return std::ranges::any_of(steps_, is_doubt); }

DateMap DateMap::nominal() const {
  DateMap nominal;
  for (const Step& step : steps_) {
    if (is_spread(step) || is_doubt(step) || std::holds_alternative<step::Lasts>(step)) continue;
    nominal.steps_.push_back(by_noon(step));
  }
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
