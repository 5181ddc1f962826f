// Follows a key of a query, such as one side of "o.customer_id = c.id", down to the scans that it
// comes from: through subqueries, groups, windows and set operations.
//
// If o is "(SELECT buyer AS customer_id FROM web UNION ALL SELECT client FROM shop)", then
// following o.customer_id finds web.buyer and shop.client.
#pragma once

#include <optional>
#include <vector>

#include "analysis/lineage.hpp"

namespace late_arrival::analysis {

// A query level, linked to the levels that enclose it.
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

// Whether the two types can serve as the two sides of a key, whose values we hash and collect in
// arrays.  They must both be integers, or be the same type, with an equality, a hash function and
// an array type.
bool are_comparable_keys(Oid left, Oid right);
// Whether equal values of the expression can look different, as 1.5 and 1.50 do.
bool is_loose(Node* key);
// A copy of an expression that reads one entry, changed to read entry number `entry` instead.
Node* moved_to_entry(Node* expression, int entry);

class KeyFlow {
 public:
  // What the caller needs to be true of the scans that are found.
  enum class Purpose : std::uint8_t {
    // The scans supply all of the key's values: each one, NULL aside, occurs in a row of some scan.
    values,
    // Any one of the scans can be filtered by the key.  Removing its rows with key 7 does not
    // change the result's rows with other keys.  It may add rows whose key is NULL, as an outer
    // join does.
    filter,
    // Filtering all the scans is the same as filtering the result.  Removing their rows with key 7
    // removes exactly the result's rows with key 7.  NULL counts as a value.
    exact_filter,
  };

  // The scans are those of inputs_of().
  KeyFlow(const std::vector<TableReference>& scans, Purpose purpose)
      : scans_{scans}, purpose_{purpose} {}

  // Follows a key of the rows that a scope of the level gives.  Each of these three functions adds
  // scans to found(), and gives false if it cannot prove what the Purpose asks for.
  bool follow(const Nesting& level, Node* scope, Node* key);
  // Follows a key of the level's own result.
  bool follow_result(const Nesting& level, Node* key);
  // Follows the two sides of a FULL JOIN's equality.
  bool follow_sides(const Nesting& level, const std::vector<std::pair<Node*, Node*>>& sides);

  [[nodiscard]] const std::vector<ScanKey>& found() const { return found_; }
  // Whether the key passed through a level, such as one with GROUP BY, into which the planner does
  // not push a join condition.
  [[nodiscard]] bool is_hidden() const { return is_hidden_; }
  // Whether the key passed through a COALESCE.  If so, two keys of one row may come from different
  // scans.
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
