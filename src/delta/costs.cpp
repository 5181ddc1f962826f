#include "delta/costs.hpp"

#include <algorithm>
#include <deque>

#include "delta/anchors.hpp"
#include "delta/layers.hpp"
#include "delta/needed_indexes.hpp"
#include "mart/reach.hpp"

namespace late_arrival::delta {
namespace {

struct Finding {
  Cost cost = Cost::rows;
  bool recomputes_groups = false;
  bool passes_over_groups = false;
  NeededIndexes indexes = {};
};

// A layer, with the analysis of its joins.
struct Joined {
  Joined(const Layer& own, const Part* stored)
      : layer{own},
        part{stored},
        anchors{own},
        reach{anchors.graph(), own.datings(), own.plan().shape().zone()} {}

  const Layer& layer;
  const Part* part;
  Anchors anchors;
  mart::Reach reach;
};

class CostFinder {
 public:
  explicit CostFinder(const mart::MartPlan& plan)
      : plan_{plan},
        layers_{Layers::of(plan)},
        graph_{plan.analysed_query()},
        reach_{graph_, mart::datings_of(plan.leaves()), plan.shape().zone()} {
    if (!layers_) return;
    for (const Part& part : layers_->parts()) joined_.emplace_back(part.layer, &part);
    joined_.emplace_back(layers_->top(), nullptr);
  }

  [[nodiscard]] Finding find(Oid table) const {
    Finding finding;
    for (const Joined& joined : joined_) {
      for (std::size_t i = 0; i < joined.layer.leaves().size(); ++i) {
        if (joined.layer.leaves()[i].scan.table == table) follow(joined, i, table, finding);
      }
    }
    if (!layers_) rebuild_mart_dates(table, finding);
    return finding;
  }

  // The first of the table's leaves whose changes lead to no dates, if there is one.
  [[nodiscard]] const mart::Leaf* leaf_without_dates(Oid table) const {
    for (std::size_t i = 0; i < plan_.leaves().size(); ++i) {
      const mart::Leaf& leaf = plan_.leaves()[i];
      const bool is_reached = plan_.columns_read(leaf) != nullptr && reach_.routes().connects(i);
      if (leaf.scan.table == table && !leaf.is_proved() && !is_reached) return &leaf;
    }
    return nullptr;
  }

 private:
  // Follows a change to one input up to the top.
  void follow(const Joined& joined, std::size_t position, Oid table, Finding& finding,
              bool is_rebuilt = false) const {
    const Input& input = joined.layer.inputs()[position];
    is_rebuilt |=
        !input.has_known_changes() || (!input.is_linear && !joined.anchors.has_anchor(position));
    if (is_rebuilt) {
      rebuild(joined, position, table, finding);
    } else {
      apply(joined, position, finding);
    }
    for (const Joined& upper : joined_) {
      for (std::size_t i = 0; joined.part != nullptr && i < upper.layer.inputs().size(); ++i) {
        if (upper.layer.inputs()[i].part == joined.part->number)
          follow(upper, i, table, finding, is_rebuilt);
      }
    }
  }

  static void apply(const Joined& joined, std::size_t position, Finding& finding) {
    if (!joined.layer.inputs()[position].is_linear)
      finding.cost = std::max(finding.cost, Cost::keys);
    finding.indexes.add_for_change(joined.layer, joined.anchors, position);
    const auto is_opaque = [](const Subtotal& it) { return it.kind == Subtotal::Kind::opaque; };
    if (joined.part == nullptr ||
        std::ranges::none_of(joined.part->subtotals.subtotals(), is_opaque))
      return;
    if (joined.part->subtotals.key_count() == 0) return rebuild_single_group(joined, finding);
    finding.cost = std::max(finding.cost, Cost::keys);
    finding.recomputes_groups = true;
    finding.indexes.add_for_groups(*joined.part, joined.anchors.graph());
  }

  static void rebuild_single_group(const Joined& joined, Finding& finding) {
    finding.passes_over_groups = true;
    if (!joined.layer.leaves().empty()) finding.cost = Cost::whole;
  }

  // A rebuild that reads only stored groups and undated lookup tables reads no facts, so it does
  // not raise the cost.
  void rebuild(const Joined& joined, std::size_t position, Oid table, Finding& finding) const {
    const Layer& layer = joined.layer;
    const bool reads_facts = std::ranges::any_of(layer.leaves(), [&](const mart::Leaf& leaf) {
      return leaf.date_column != InvalidAttrNumber || leaf.scan.table == table;
    });
    const Input& input = layer.inputs()[position];
    if (!reads_facts) {
      finding.passes_over_groups = true;
    } else if (joined.part == nullptr) {
      rebuild_mart_dates(table, finding);
    } else if (layer.is_proved(position) ||
               (input.has_known_changes() && joined.reach.routes().connects(position))) {
      finding.cost = std::max(finding.cost, Cost::dates);
      finding.indexes.add_for_dates(layer.leaves());
    } else {
      finding.cost = Cost::whole;
    }
  }

  void rebuild_mart_dates(Oid table, Finding& finding) const {
    finding.cost =
        std::max(finding.cost, leaf_without_dates(table) != nullptr ? Cost::whole : Cost::dates);
    finding.indexes.add_for_dates(plan_.leaves());
  }

  const mart::MartPlan& plan_;
  std::optional<Layers> layers_;
  analysis::KeyGraph graph_;
  mart::Reach reach_;
  std::deque<Joined> joined_;
};

std::string what_is_done(const Finding& finding, const mart::Leaf& leaf,
                         const mart::Leaf* without_dates) {
  if (finding.cost == Cost::whole) {
    return "recomputes the whole mart, because " +
           (without_dates != nullptr ? without_dates->obstacle
                                     : "an aggregate that it feeds has no date and no key");
  }
  if (finding.cost == Cost::dates) {
    return !leaf.is_proved() ? "recomputes the dates that its rows lead to"
           : leaf.spreads()  ? "recomputes its dates and those that its windows reach"
                             : "recomputes its dates";
  }
  const char* first = finding.cost == Cost::rows  ? "is applied from its rows"
                      : finding.recomputes_groups ? "recomputes the groups of its rows"
                                                  : "recomputes the keys of its rows";
  if (!finding.passes_over_groups) return first;
  return fmt::format("{}, then goes over the stored groups{}", first,
                     leaf.is_proved() ? " that its dates need" : "");
}

}  // namespace

std::vector<TableCost> costs_of(const mart::MartPlan& plan) {
  const pg::AsRole role = plan.as_owner();
  const CostFinder finder{plan};
  std::vector<TableCost> costs;
  for (const mart::Leaf& leaf : plan.leaves()) {
    const Oid table = leaf.scan.table;
    if (std::ranges::count(costs, table, &TableCost::table) > 0) continue;
    const Finding finding = finder.find(table);
    const bool has_business_date = leaf.date_column != InvalidAttrNumber;
    std::string what = what_is_done(finding, leaf, finder.leaf_without_dates(table));
    if (has_business_date && !leaf.is_proved() && finding.cost != Cost::whole)
      what += "; a touch recomputes the whole mart, because " + leaf.obstacle;
    costs.push_back({table, has_business_date, finding.cost,
                     fmt::format("A change to \"{}\" {}.", pg::name_of(table).name, what),
                     finding.cost != Cost::whole ? finding.indexes.most_missed() : std::nullopt});
  }
  return costs;
}

std::string_view strategy_of(const mart::MartPlan& plan, const std::vector<TableCost>& costs) {
  if (std::ranges::count(costs, Cost::whole, &TableCost::cost) > 0) return "whole";
  return std::ranges::any_of(plan.leaves(), &mart::Leaf::spreads) ? "window" : "dates";
}

}  // namespace late_arrival::delta
