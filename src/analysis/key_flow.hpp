// Follows a key of a query, such as one side of "o.customer_id = c.id", down to the scans that it
// comes from: through subqueries, groups, windows and set operations.
#pragma once

#include <optional>
#include <vector>

#include "analysis/lineage.hpp"

namespace late_arrival::analysis {

// A query level, and those that it is inside.
struct Nesting {
  Query* query;
  const Nesting* outer;
};

// Expressions over the columns of one scan.  They are written as if it were the only table of a
// query, so their range table index is 1.
struct ScanKey {
  std::size_t scan;
  std::vector<Node*> columns;
};

// Whether values of the two types can be listed, and are equal when they are the same value.
bool are_comparable_keys(Oid left, Oid right);
// Whether equal values of the expression can look different, as 1.5 and 1.50 do.
bool is_loose(Node* key);
// A copy of an expression over one entry, for another place in a range table.
Node* moved_to_entry(Node* expression, int entry);

class KeyFlow {
 public:
  enum class Purpose : std::uint8_t {
    // Every value that the key takes, NULL aside, is one that it has in a row of those scans.
    values,
    // Taking the rows with some values out of any one of those scans leaves alone the rows that
    // have another value.  It may add rows whose key is NULL.
    filter,
    // Taking the rows with some values out of all those scans takes out just the rows that have
    // those values.  NULL counts as a value.
    exact_filter,
  };

  // The scans are those of inputs_of().
  KeyFlow(const std::vector<TableReference>& scans, Purpose purpose)
      : scans_{scans}, purpose_{purpose} {}

  // Follows a key of the rows that a part of the level's FROM clause gives.  These three give false
  // if the scans that they found do not have the property.
  bool follow(const Nesting& level, Node* scope, Node* key);
  // Follows a key of the level's own result.
  bool follow_result(const Nesting& level, Node* key);
  // Follows the two sides of a FULL JOIN's equality.
  bool follow_sides(const Nesting& level, const std::vector<std::pair<Node*, Node*>>& sides);

  [[nodiscard]] const std::vector<ScanKey>& found() const { return found_; }
  // Whether it passed a level into which the planner does not carry the condition of a join.
  [[nodiscard]] bool is_hidden() const { return is_hidden_; }
  // Whether it passed a COALESCE, so that two keys of one row may come from different scans.
  [[nodiscard]] bool has_choice() const { return has_choice_; }

 private:
  bool follow_entry(const Nesting& level, int index, Node* key);
  bool follow_choices(const Nesting& level, Node* scope, Node* key);
  bool follow_branches(const Nesting& level, Node* key);

  const std::vector<TableReference>& scans_;
  Purpose purpose_;
  std::vector<ScanKey> found_;
  bool is_hidden_ = false;
  bool has_choice_ = false;
};

}  // namespace late_arrival::analysis
