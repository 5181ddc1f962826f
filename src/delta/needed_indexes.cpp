#include "delta/needed_indexes.hpp"

#include <algorithm>

#include "pg/nodes.hpp"
#include "pg/statistics.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/ruleutils.h"
}

namespace late_arrival::delta {

void NeededIndexes::add(const analysis::KeyGraph& graph, const analysis::ScanKey& key) {
  add(graph.scans()[key.scan].table, key.columns);
}

// An index on any one of the columns will do.
void NeededIndexes::add(Oid table, std::vector<Node*> columns) {
  const char kind = OidIsValid(table) ? pg::call(get_rel_relkind, table) : '\0';
  if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
      analysis::is_indexed(table, {0, columns})) {
    return;
  }
  std::erase_if(columns, [](Node* column) { return pg::call(contain_mutable_functions, column); });
  if (!columns.empty()) missing_.emplace_back(table, std::move(columns));
}

void NeededIndexes::add_for_change(const Layer& layer, const Anchors& anchors, std::size_t input) {
  const analysis::KeyGraph& graph = anchors.graph();
  std::vector<bool> is_found(layer.inputs().size());
  for (std::size_t i = 0; i < is_found.size(); ++i) is_found[i] = !layer.can_meet(input, i);

  // Back to the anchor, which is the input itself if the layer is linear in it.
  for (std::vector<std::size_t> rest{input}; !rest.empty();) {
    const std::size_t scan = rest.back();
    rest.pop_back();
    if (const analysis::KeyJoin* join = anchors.routes().join_of(scan)) {
      for (const analysis::ScanKey& key : join->referring) {
        add(graph, key);
        rest.push_back(key.scan);
      }
      continue;
    }
    is_found[scan] = true;
    std::map<std::size_t, std::vector<Node*>> members;
    for (const analysis::Slicing* slicing : anchors.slicings_with(scan)) {
      for (const auto& [member, columns] : *slicing) members[member].push_back(columns.front());
    }
    for (const auto& [member, columns] : members) {
      add(graph, {member, columns});
      is_found[member] = true;
    }
  }

  const analysis::Routes onward{graph, is_found, analysis::Direction::forward};
  for (std::size_t i = 0; i < is_found.size(); ++i) {
    if (const analysis::KeyJoin* join = onward.join_of(i)) add(graph, join->looked_up);
  }
}

void NeededIndexes::add_for_groups(const Part& part, const analysis::KeyGraph& graph) {
  const std::size_t before = missing_.size();
  if (part.date) return add_for_dates(part.layer.leaves());
  Query* query = part.layer.query();
  for (Node* key : part.subtotals.keys()) {
    analysis::KeyFlow flow{graph.scans(), analysis::KeyFlow::Purpose::values};
    if (!flow.follow({query, nullptr}, pg::as_node(query->jointree), pg::in_base_terms(query, key)))
      continue;
    for (const analysis::ScanKey& found : flow.found()) {
      const Oid table = graph.scans()[found.scan].table;
      if (OidIsValid(table) && analysis::is_indexed(table, found)) return missing_.resize(before);
      add(graph, found);
    }
  }
}

void NeededIndexes::add_for_dates(const std::vector<mart::Leaf>& leaves) {
  for (const mart::Leaf& leaf : leaves) {
    if (leaf.dating) add(leaf.scan.table, {leaf.dating->expression()});
  }
}

std::optional<std::string> NeededIndexes::most_missed() const {
  if (missing_.empty()) return std::nullopt;
  const auto& [table, columns] = *std::ranges::max_element(
      missing_, {}, [](const auto& index) { return pg::estimated_rows(index.first); });
  const pg::TableName name = pg::name_of(table);
  List* context = pg::call(deparse_context_for, name.name.c_str(), table);
  const auto text_of = [&](Node* column) {
    column = pg::without_relabelling(column);
    const std::string text = pg::call(deparse_expression, column, context, false, false);
    return IsA(column, Var) ? text : fmt::format("({})", text);
  };
  return fmt::format("CREATE INDEX ON {} ({})", name.sql(), join(columns, ", ", text_of));
}

}  // namespace late_arrival::delta
