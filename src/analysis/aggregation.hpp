// Splits a query level that groups rows into two queries, so that its groups can be stored.
//
//   SELECT day, rank() OVER (ORDER BY sum(x)) FROM t GROUP BY day HAVING count(*) > 1
//
// The lower half makes the groups: "SELECT day, sum(x), count(*) FROM t GROUP BY day".  The upper
// half reads those groups, and applies HAVING and rank().  SELECT DISTINCT counts as grouping too,
// and so does an aggregate with no GROUP BY.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

class Aggregation {
 public:
  // Nothing unless the level groups, can be split, and refers to no column of an outer level.
  static std::optional<Aggregation> of(Query* level);

  [[nodiscard]] Query* level() const { return level_; }
  // The GROUP BY expressions, then any ungrouped columns that SQL allows because the level groups
  // by their table's primary key.
  [[nodiscard]] const std::vector<Node*>& keys() const { return keys_; }
  [[nodiscard]] bool has_grouping_sets() const { return level_->groupingSets != NIL; }
  // GROUPING() of all the keys, which tells a subtotal from a group whose key is NULL.
  [[nodiscard]] Node* grouping_of_keys() const;
  // The aggregates and the calls of GROUPING() that the upper half uses.
  [[nodiscard]] const std::vector<Node*>& results() const { return results_; }

  // The lower half, as a new query whose columns are the keys and then `columns`.
  [[nodiscard]] Query* lower_half(const std::vector<Node*>& columns) const;
  // Turns the level, in place, into the upper half, which reads `groups`.  For a key or a result,
  // `column_for` gives the expression over `groups` that replaces it.  For any other node it gives
  // null.
  void become_upper_half(RangeTblEntry* groups,
                         const std::function<Node*(Node*)>& column_for) const;

 private:
  explicit Aggregation(Query* level);

  [[nodiscard]] bool collect_results(Node* expression);
  void add_key(Node* expression);

  Query* level_;
  bool is_distinct_;
  std::vector<Node*> keys_;
  std::vector<SortGroupClause*> clauses_;
  std::vector<Node*> results_;
  // The parts of HAVING, by whether they can be applied before grouping.
  Node* row_condition_ = nullptr;
  Node* group_condition_ = nullptr;
};

// Whether the level has GROUP BY, HAVING or an aggregate.
bool groups_rows(const Query* level);

}  // namespace late_arrival::analysis
