#include "finality/periods.hpp"

#include <algorithm>

#include "catalog/policy.hpp"
#include "mart/calendar.hpp"

namespace late_arrival::finality {

namespace {

// For each leaf without a date map, tries to build one from a calendar table that the query joins
// it to.
void follow_calendars(const mart::MartPlan& plan, const analysis::DateOutput& date,
                      const DateSet& wanted, std::vector<mart::Leaf>& leaves) {
  std::vector<std::optional<mart::Dating>> datings(leaves.size());
  for (const analysis::Origin& origin :
       analysis::origins_of(plan.analysed_query(), date, analysis::Formulas::included)) {
    const auto leaf = std::ranges::find(leaves, origin.scan, &mart::Leaf::scan);
    if (leaf == leaves.end() || origin.mixes_dates) continue;
    std::optional<mart::Dating>& dating = datings[leaf - leaves.begin()];
    if (!dating)
      dating = mart::Dating::of(origin, pg::call(get_atttype, origin.scan.table, origin.column));
  }
  const analysis::KeyGraph graph{plan.analysed_query()};
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].map) continue;
    if (const auto calendar =
            mart::Calendar::of(i, leaves, datings, graph, mart::Calendar::Join::any, date.zone)) {
      plan.errors().guard(
          [&] { leaves[i].map = calendar->read(pg::HeldSnapshot::of_transaction(), wanted); });
    }
  }
}

// Returns the plan's leaves that have a business date.  If some map is missing or inexact, they are
// traced again, this time evaluating date expressions and reading calendar tables.
std::vector<mart::Leaf> dated_leaves_of(const mart::MartPlan& plan, const DateSet& wanted) {
  const std::optional<analysis::DateOutput> date = plan.date_output();
  if (!date) return {};
  std::vector<mart::Leaf> leaves = plan.leaves();
  const auto is_undated = [](const mart::Leaf& leaf) {
    return leaf.date_column == InvalidAttrNumber;
  };
  const auto is_exact = [&](const mart::Leaf& leaf) {
    return is_undated(leaf) || (leaf.map && !leaf.map->has_doubt());
  };
  if (!std::ranges::all_of(leaves, is_exact)) {
    const pg::AsRole role = plan.as_owner();
    for (mart::Leaf& leaf : leaves) leaf.obstacle = "it is traced again";
    mart::trace(leaves, plan.analysed_query(), *date, analysis::Formulas::included);
    if (!std::ranges::all_of(leaves, is_exact)) follow_calendars(plan, *date, wanted, leaves);
  }
  std::erase_if(leaves, is_undated);
  return leaves;
}

}  // namespace

MartPeriods::MartPeriods(const mart::MartPlan& plan, std::optional<Period> declared, DateSet wanted)
    : wanted_{std::move(wanted)}, declared_{declared} {
  if (declared) routes_.push_back({step::Lasts{*declared}});
  add_routes(plan, {}, declared.has_value());
}

void MartPeriods::add_routes(const mart::MartPlan& plan, const DateMap& upward,
                             bool is_declared_above) {
  pg::call(check_stack_depth);
  const DateSet wanted = wanted_.is_everything() ? wanted_ : upward.preimage(wanted_);
  for (const mart::Leaf& leaf : dated_leaves_of(plan, wanted)) {
    const bool is_shown = leaf.map && !leaf.mixes_dates && !leaf.map->looks_ahead_without_bound();
    if (!is_shown && !is_declared_above && !table_in_doubt_)
      table_in_doubt_ = pg::name_of(leaf.scan.table).name;
    if (!leaf.map || !leaf.input) continue;

    const DateMap route = leaf.map->then(upward);
    if (std::ranges::count(routes_, route) == 0) routes_.push_back(route);
    const std::tuple way{leaf.input->id, route, is_declared_above};
    if (leaf.input->source || std::ranges::count(followed_, way) > 0) continue;
    followed_.push_back(way);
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

// If no source day maps to `day`, it is not a mart date (12 March, in a monthly mart).  Return the
// date that it maps to instead.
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
