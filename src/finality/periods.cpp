#include "finality/periods.hpp"

#include <algorithm>

#include "catalog/policy.hpp"

namespace late_arrival::finality {

MartPeriods::MartPeriods(const mart::MartPlan& plan, std::optional<Period> declared)
    : declared_{declared} {
  if (declared) routes_.push_back({step::Lasts{*declared}});
  add_routes(plan, {}, declared.has_value());
}

void MartPeriods::add_routes(const mart::MartPlan& plan, const DateMap& upward,
                             bool is_declared_above) {
  pg::call(check_stack_depth);
  for (const mart::Leaf& leaf : plan.dated_leaves_with_formulas()) {
    const bool is_shown = leaf.map && !leaf.mixes_dates && !leaf.map->looks_ahead_without_bound();
    if (!is_shown && !is_declared_above && !table_in_doubt_)
      table_in_doubt_ = pg::name_of(leaf.scan.table).name;
    if (!leaf.map || !leaf.input) continue;

    const DateMap route = leaf.map->then(upward);
    routes_.push_back(route);
    if (leaf.input->source) continue;
    const std::optional<Period> declared =
        is_declared_above ? std::nullopt
                          : catalog::policies::of_mart(leaf.input->id).options.period;
    if (declared) routes_.push_back(DateMap{step::Lasts{*declared}}.then(route));
    if (declared && route.as_bucket() == Bucket::day) declared_ = declared;
    add_routes(mart::MartPlan{catalog::marts::require(leaf.input->id)}, route,
               is_declared_above || declared);
  }
}

Day MartPeriods::last_day_feeding(Day date, Overlap overlap) const {
  Day last = date;
  for (const DateMap& route : routes_) last = std::max(last, route.last_day_feeding(date, overlap));
  return last;
}

// A day that no source day becomes is not one of the mart's dates.
Day MartPeriods::date_holding(Day day) const {
  std::optional<Day> holder;
  for (const DateMap& route : routes_) {
    const DateMap map = route.nominal();
    if (!map.preimage(DateSet{day}).ranges().empty()) continue;
    const std::vector<Day> dates = map.image(DateSet{day}).firsts();
    if (!dates.empty() && is_finite(dates.front()))
      holder = std::min(holder.value_or(kOpenEnd), dates.front());
  }
  return holder.value_or(day);
}

}  // namespace late_arrival::finality
