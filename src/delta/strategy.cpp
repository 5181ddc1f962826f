#include "delta/strategy.hpp"

#include <algorithm>

#include "delta/layers.hpp"

namespace late_arrival::delta {
namespace {

// Whether writes to the table are applied from their copies, wherever the query reads it.
bool takes_deltas(const std::optional<Layers>& layers, Oid table) {
  if (!layers) return false;
  return layers->top().takes_deltas_of(table) &&
         std::ranges::all_of(layers->parts(),
                             [&](const Part& part) { return part.layer.takes_deltas_of(table); });
}

std::string cost_of(const mart::Leaf& leaf, bool takes_delta) {
  const std::string table = pg::name_of(leaf.scan.table).name;
  if (!leaf.is_proved() && takes_delta) {
    return fmt::format(
        "A write to \"{}\" is applied from its rows; a touch recomputes the whole mart, because "
        "{}.",
        table, leaf.obstacle);
  }
  std::string what = leaf.spreads() ? "its dates and those that its windows reach" : "its dates";
  if (!leaf.is_proved()) what = "the whole mart, because " + leaf.obstacle;
  if (leaf.join) what = "the dates of its facts";
  return fmt::format("A change to \"{}\" recomputes {}.", table, what);
}

}  // namespace

Strategy strategy_of(const mart::MartPlan& plan) {
  const std::optional<Layers> layers = [&] {
    const pg::AsRole role = plan.as_owner();
    return Layers::of(plan);
  }();
  Strategy strategy{"dates", {}, {}};
  std::vector<std::string> costs;
  bool has_cheap_table = false;
  for (const mart::Leaf& leaf : plan.leaves()) {
    const bool takes_delta = takes_deltas(layers, leaf.scan.table);
    const bool is_cheap = leaf.is_proved() || takes_delta;
    has_cheap_table |= is_cheap;
    if (leaf.spreads()) strategy.name = "window";
    const std::string cost = cost_of(leaf, takes_delta);
    if (std::ranges::count(costs, cost) > 0) continue;
    costs.push_back(cost);
    if (!is_cheap && leaf.date_column != InvalidAttrNumber)
      strategy.whole_mart_reasons.push_back(cost);
  }
  if (!has_cheap_table || !strategy.whole_mart_reasons.empty()) strategy.name = "whole";
  strategy.reason = join(costs, " ");
  return strategy;
}

}  // namespace late_arrival::delta
