// A query seen as one GROUP BY, and expressions over each group that give a row of the result.
#pragma once

#include <optional>
#include <vector>

#include "analysis/lineage.hpp"

namespace late_arrival::analysis {

// The expressions are in the terms of `grouping`, and have no subquery.
struct Aggregation {
  // The level that groups.  It holds all the query's scans.
  Query* grouping = nullptr;
  std::vector<Node*> keys;
  std::vector<Node*> outputs;
  // A group gives a row if all of them hold.
  std::vector<Node*> conditions;

  // Whether the rows that are grouped are those that each row of the scan would give on its own.
  // Then a change to the table adds to them and takes from them, whatever else the table holds.
  [[nodiscard]] bool is_linear_in(const TableReference& scan) const;

  // A query with the same scans, whose columns are those expressions over each group.  Of the
  // conditions, it applies the ones that have no aggregate.
  [[nodiscard]] Query* select(const std::vector<Node*>& columns) const;
};

// Nothing if a row of the result depends on more than one group.
std::optional<Aggregation> aggregation_of(Query* query);

bool has_aggregate(Node* expression);

}  // namespace late_arrival::analysis
