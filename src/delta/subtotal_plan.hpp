// An aggregation's groups, as keys and subtotals that can be added to and taken from.
//
// The query's own columns would not do: an average has lost its count, a sum of 0 may have no
// values left, and HAVING hides groups.  So avg(x) is kept as a count and a sum, and a variance has
// a sum of squares too.  An aggregate that cannot be broken up, such as count(DISTINCT x), is kept
// as it is, and computed again whenever its group changes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/aggregation.hpp"
#include "pg/query.hpp"

namespace late_arrival::delta {

struct Subtotal {
  enum class Kind : std::uint8_t {
    count,
    sum,
    extreme,
    // No value of a sum has fewer decimals.  It may be less than the least.
    least_scale,
    opaque
  };

  Kind kind;
  Aggref* aggregate;
  // For a sum, positions in the group: how many values it has, and their least scale if that
  // varies.
  int count = 0;
  std::optional<int> least_scale = {};
  // How many of them have the greatest scale that they can, if the query says what that is.
  std::optional<int> longest = {};

  [[nodiscard]] bool adds_up() const { return kind != Kind::extreme && kind != Kind::opaque; }
};

// For a built-in minimum or maximum, the operator that puts the result first.
Oid ordering_of(const Aggref& aggregate);

// A group's columns are its keys, then any calls of GROUPING(), then its subtotals.
class SubtotalPlan {
 public:
  // Nothing if the groups cannot be stored, or found again by a hash of their keys.
  static std::optional<SubtotalPlan> of(const analysis::Aggregation& aggregation);

  [[nodiscard]] const std::vector<pg::Column>& columns() const { return columns_; }
  [[nodiscard]] int key_count() const { return key_count_; }
  [[nodiscard]] std::vector<Node*> keys() const {
    return {labels_.begin(), labels_.begin() + key_count_};
  }
  // The columns before this one tell groups apart.  It counts the group's rows.
  [[nodiscard]] int first_subtotal() const { return static_cast<int>(labels_.size()); }
  [[nodiscard]] const std::vector<Subtotal>& subtotals() const { return subtotals_; }
  [[nodiscard]] bool has_grouping_sets() const { return has_grouping_sets_; }
  // Whether equal keys can look different, as 1.5 and 1.50 do.
  [[nodiscard]] bool has_loose_key() const { return has_loose_key_; }
  // Whether the group is that of all rows, which exists even if there are none.
  [[nodiscard]] bool is_grand_total(const pg::RowValues& group) const;
  // Differs between two plans whose stored groups cannot be read alike.
  [[nodiscard]] std::string layout() const;

  // What the aggregation's lower half has to select after the keys.
  [[nodiscard]] std::vector<Node*> expressions_after_keys() const;
  // One of the aggregation's keys or results, in terms of a group.  Null for any other node.
  [[nodiscard]] Node* column_for(Node* node) const;

 private:
  SubtotalPlan() = default;

  [[nodiscard]] Node* column_at(int position) const;
  int position_of(const Subtotal& subtotal);
  int position_of_sum(Node* value, Expr* filter);
  [[nodiscard]] Node* count_behind(int sum) const;
  Node* from_subtotals(Aggref* aggregate);
  Node* from_sums(const Aggref& aggregate);

  Query* level_ = nullptr;
  int key_count_ = 0;
  bool has_grouping_sets_ = false;
  bool has_loose_key_ = false;
  // The keys and the calls of GROUPING().
  std::vector<Node*> labels_;
  std::vector<Subtotal> subtotals_;
  std::vector<pg::Column> columns_;
  // Each aggregate of the query, and what stands for it.
  std::vector<std::pair<Node*, Node*>> results_;
};

}  // namespace late_arrival::delta
