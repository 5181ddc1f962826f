#include "delta/layers.hpp"

#include <algorithm>

#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

// mart::expand() has inlined the other WITH queries.  One that remains is recursive, or would have
// needed too many copies.
bool has_with_query(Query* query) {
  return std::ranges::any_of(pg::all_nodes(query),
                             [](const Node* node) { return IsA(node, CommonTableExpr); });
}

// Amendments are explained in mart/changed_rows.hpp.  Telling them apart helps only if an ordinary
// update could force a group to be recomputed, which takes a subtotal that does not add up, or a
// key whose equal values can print differently.
void allow_amendments(Layer& layer, const SubtotalPlan& plan) {
  std::set<AttrNumber> sums;
  auto column = static_cast<AttrNumber>(plan.first_subtotal());
  for (const Subtotal& subtotal : plan.subtotals()) {
    ++column;
    if (subtotal.adds_up()) sums.insert(column);
  }
  if (sums.size() < plan.subtotals().size() || plan.has_loose_key()) layer.allow_amendments(sums);
}

// If the query level aggregates, and changed rows can be applied to its groups, returns its part.
// The level is then rewritten in place to read the stored groups.
std::optional<Part> cut(const mart::MartPlan& plan, Query* level, int number) {
  const std::optional<analysis::Aggregation> aggregation = analysis::Aggregation::of(level);
  const auto subtotals = aggregation ? SubtotalPlan::of(*aggregation) : std::nullopt;
  if (!subtotals) return std::nullopt;
  Layer layer{plan, aggregation->lower_half(subtotals->expressions_after_keys()), true};
  if (!layer.takes_changes()) return std::nullopt;
  allow_amendments(layer, *subtotals);

  aggregation->become_upper_half(
      pg::entry_for(pg::NamedRows{name_of_part(number), subtotals->columns()}),
      [&](Node* node) { return subtotals->column_for(node); });
  Part part{number, *subtotals, std::move(layer)};
  for (int i = 0; i < std::ssize(subtotals->columns()); ++i)
    part.format.add(subtotals->columns()[i].type, i);
  return part;
}

void cut_all(const mart::MartPlan& plan, Query* level, std::vector<Part>& parts) {
  pg::call(check_stack_depth);
  for (Query* subquery : pg::subqueries_of(level)) cut_all(plan, subquery, parts);
  if (std::optional<Part> part = cut(plan, level, static_cast<int>(parts.size())))
    parts.push_back(*std::move(part));
}

}  // namespace

std::optional<Layers> Layers::of(const mart::MartPlan& plan) {
  // A polled table can change with no mark to say so.
  if (!plan.polled_sources().empty()) return std::nullopt;
  Query* top = plan.query();
  if (has_with_query(top)) return std::nullopt;
  std::vector<Part> parts;
  cut_all(plan, top, parts);
  Layers layers{plan, top, std::move(parts)};
  if (layers.parts_.empty() && !layers.top_.takes_changes()) return std::nullopt;
  return layers;
}

Layers::Layers(const mart::MartPlan& plan, Query* top, std::vector<Part> parts)
    : top_{plan, top, false}, parts_{std::move(parts)}, layout_{"format 3"} {
  if (const auto date = plan.date_output()) find_dates(top_, *date, DateMap{});
  for (const Part& part : parts_) {
    part.layer.add_to(request_);
    layout_ += fmt::format("; date {}, {}", part.date.value_or(-1), part.subtotals.layout());
  }
  top_.add_to(request_);
}

void Layers::find_dates(Layer& layer, const analysis::DateOutput& date,
                        const std::optional<DateMap>& to_mart) {
  pg::call(check_stack_depth);
  layer.take_dates_from(date);
  const std::vector<Input>& inputs = layer.inputs();
  for (const analysis::Origin& origin : analysis::origins_of(layer.query(), date)) {
    const auto input = std::ranges::find(inputs, origin.scan, &Input::scan);
    if (input == inputs.end() || !input->part) continue;
    Part& part = parts_[*input->part];
    const int key = origin.column - 1;
    if (part.date || key >= part.subtotals.key_count()) continue;
    const auto dating = mart::Dating::of(origin, part.subtotals.columns()[key].type);
    if (!dating) continue;

    part.date = key;
    part.encoding = origin.encoding;
    if (origin.obstacle.empty()) {
      layer.date_groups(input - inputs.begin(), *dating);
      if (to_mart) part.map = origin.map.then(*to_mart);
    }
    find_dates(part.layer, {origin.column, origin.encoding, date.zone}, part.map);
  }
}

}  // namespace late_arrival::delta
