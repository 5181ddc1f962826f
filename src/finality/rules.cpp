#include "finality/rules.hpp"

#include <algorithm>

#include "catalog/tables.hpp"

namespace late_arrival::finality {
namespace {

// The maps from the facts' days to the mart's dates, through any marts in between.
std::vector<DateMap> maps_from_facts(const mart::MartPlan& plan) {
  pg::call(check_stack_depth);
  std::vector<DateMap> maps;
  for (const mart::Leaf& leaf : plan.leaves()) {
    if (!leaf.map || !leaf.input) continue;
    maps.push_back(*leaf.map);
    if (leaf.input->source) continue;
    for (const DateMap& below :
         maps_from_facts(mart::MartPlan{catalog::marts::require(leaf.input->id)})) {
      maps.push_back(below.then(*leaf.map));
    }
  }
  return maps;
}

DateSet dates_before(const mart::MartPlan& plan, TableId source, Day boundary) {
  return plan.dates_affected(source, DateSet{DayRange{kOpenStart, boundary - 1}});
}

}  // namespace

Rules::Rules(const mart::MartPlan& plan)
    : plan_{plan}, policy_{catalog::policies::of_mart(plan.mart().id)} {
  for (const mart::Input& input : plan.inputs()) {
    const Day boundary = input.source ? catalog::policies::retired_before(input.id) : kOpenStart;
    if (boundary == kOpenStart) continue;
    // A view may have been replaced since the boundary was checked.
    require_retirable(plan, input.id, boundary);
    const std::vector<DayRange> retired = dates_before(plan, input.id, boundary).ranges();
    if (!retired.empty()) first_kept_ = std::max(first_kept_, retired.back().last + 1);
  }
}

const std::vector<DateMap>& Rules::periods() const {
  if (!periods_) periods_ = maps_from_facts(plan_);
  return *periods_;
}

Day Rules::period_end(Day date) const {
  Day end = date;
  for (const DateMap& map : periods()) {
    if (map.coarsest_bucket() != Bucket::day)
      end = std::max(end, map.nominal().period_of(date).last);
  }
  return end;
}

Day Rules::date_holding(Day day) const {
  const auto coarsest = std::ranges::max_element(periods(), {}, &DateMap::coarsest_bucket);
  if (coarsest == periods().end() || coarsest->coarsest_bucket() == Bucket::day) return day;
  const DateMap map = coarsest->nominal();
  if (!map.preimage(DateSet{day}).empty()) return day;
  const std::vector<DayRange> dates = map.image(DateSet{day}).ranges();
  return dates.empty() ? day : dates.front().first;
}

// A period never ends before its date, which spares most dates the work.
bool Rules::is_closed(Day date) const {
  return policy_.finality.is_closed(date) && policy_.finality.is_closed(period_end(date));
}

bool Rules::is_past_horizon(Day date, Day today) const {
  const Finality& finality = policy_.finality;
  return finality.is_past_horizon(date, today) && finality.is_past_horizon(period_end(date), today);
}

DateSet Rules::unretired(const DateSet& dates) const {
  DateSet kept{DayRange{first_kept_, kOpenEnd}};
  kept.add(std::nullopt);
  return dates.intersection(kept);
}

void require_retirable(const mart::MartPlan& plan, TableId source, Day before) {
  const DateSet kept = plan.dates_affected(source, DateSet{DayRange{before, kOpenEnd}});
  const DateSet shared = dates_before(plan, source, before).intersection(kept);
  if (shared.empty()) return;

  const bool is_one_period = shared.can_be_listed() && !shared.has_undated();
  throw pg::Error{
      ERRCODE_INVALID_PARAMETER_VALUE,
      fmt::format(R"(mart "{}" cannot do without the rows of "{}" before {})", plan.mart().name,
                  catalog::tables::name_of(source).name, pg::to_text(before))}
      .detail(is_one_period
                  ? fmt::format("Its date {} is computed from rows on both sides of that day.",
                                pg::to_text(shared.ranges().front().first))
                  : "Its later figures are computed from earlier rows too.")
      .hint(
          is_one_period
              ? "Retire before the first day of one of its periods, or build it over a daily mart."
              : "Build it over a daily mart, which keeps the retired figures.");
}

}  // namespace late_arrival::finality
