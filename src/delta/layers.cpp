#include "delta/layers.hpp"

#include <algorithm>

#include "analysis/linearity.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

// A WITH query that is left is recursive, or would have had too many copies.
bool has_with_query(Query* query) {
  return std::ranges::any_of(pg::all_nodes(query),
                             [](const Node* node) { return IsA(node, CommonTableExpr); });
}

// They gain nothing where every update can be added and subtracted as it is.
void allow_amendments(Layer& layer, const SubtotalPlan& plan) {
  std::set<AttrNumber> sums;
  auto column = static_cast<AttrNumber>(plan.first_subtotal());
  for (const Subtotal& subtotal : plan.subtotals()) {
    ++column;
    if (subtotal.adds_up()) sums.insert(column);
  }
  if (sums.size() < plan.subtotals().size() || plan.has_loose_key()) layer.allow_amendments(sums);
}

// Cuts the level at its groups, if a change to one of its tables could be posted to them.
std::optional<Part> cut(const mart::MartPlan& plan, Query* level, int number) {
  const std::optional<analysis::Aggregation> aggregation = analysis::Aggregation::of(level);
  const auto subtotals = aggregation ? SubtotalPlan::of(*aggregation) : std::nullopt;
  if (!subtotals) return std::nullopt;
  Layer layer{plan, aggregation->lower_half(subtotals->expressions_after_keys())};
  if (!layer.takes_deltas()) return std::nullopt;
  allow_amendments(layer, *subtotals);

  const char* name = pg::lasting(fmt::format("groups_{}", number));
  aggregation->become_upper_half(pg::entry_for(pg::NamedRows{name, subtotals->columns()}),
                                 [&](Node* node) { return subtotals->column_for(node); });
  Part part{number, name, linitial_node(RangeTblEntry, level->rtable), *subtotals,
            std::move(layer)};
  for (int i = 0; i < std::ssize(subtotals->columns()); ++i)
    part.format.add(subtotals->columns()[i].type, i);
  return part;
}

void cut_all(const mart::MartPlan& plan, Query* level, std::vector<Part>& parts) {
  pg::call(check_stack_depth);
  if (std::optional<Part> part = cut(plan, level, static_cast<int>(parts.size())))
    parts.push_back(*std::move(part));
  for (const auto* entry : pg::items_of<RangeTblEntry>(level->rtable)) {
    if (entry->rtekind == RTE_SUBQUERY) cut_all(plan, entry->subquery, parts);
  }
  for (void* expressions :
       std::initializer_list<void*>{level->targetList, level->jointree, level->havingQual}) {
    for (Node* node : pg::own_nodes(expressions)) {
      if (Query* subquery = NODE_AS(Query, node)) cut_all(plan, subquery, parts);
    }
  }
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
  if (layers.request_.empty()) return std::nullopt;
  return layers;
}

Layers::Layers(const mart::MartPlan& plan, Query* top, std::vector<Part> parts)
    : top_{plan, top}, parts_{std::move(parts)}, layout_{"format 2"} {
  find_dates(plan.shape());
  for (Part& part : parts_) {
    top_.keep_clear_of(part.entry);
    part.gives_rows_apart = analysis::is_linear_in(top, part.entry) &&
                            std::ranges::all_of(parts_, [&](const Part& other) {
                              return &other == &part || analysis::are_in_separate_branches(
                                                            top, part.entry, other.entry);
                            });
    part.layer.add_to(request_);
    layout_ += fmt::format("; date {}, {}", part.date.value_or(-1), part.subtotals.layout());
  }
  top_.add_to(request_);
  for (const auto& [table, columns] : request_)
    layout_ += fmt::format("; table {}: {}", static_cast<int>(table),
                           join(columns, " ", [](int number) { return std::to_string(number); }));
}

void Layers::find_dates(const mart::Shape& shape) {
  if (!shape.date()) return;
  const auto output = static_cast<AttrNumber>(*shape.date() + 1);
  top_.take_dates_from(output);
  for (const analysis::Origin& origin :
       analysis::origins_of(top_.query(), output, shape.zone(), analysis::Formulas::excluded)) {
    const auto part = std::ranges::find(parts_, entry_of(origin.scan), &Part::entry);
    const int key = origin.column - 1;
    if (part == parts_.end() || part->date || key >= part->subtotals.key_count() ||
        !pg::date_type_of(part->subtotals.columns()[key].type)) {
      continue;
    }
    part->date = key;
    if (origin.obstacle.empty()) part->map = origin.map;
    part->layer.take_dates_from(origin.column);
  }
}

}  // namespace late_arrival::delta
