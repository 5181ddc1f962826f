// An aggregation's groups, as keys and subtotals that can be added to and taken from.
//
// The mart's own columns could not be updated from a change: an average does not say how many
// values it has, a sum of 0 does not say whether it should become NULL, and HAVING hides groups.
// So avg(x) is stored as a count and a sum, and a variance has a sum of squares too.  An aggregate
// that cannot be broken up, such as count(DISTINCT x), is "opaque": it is stored as it is, and
// computed again whenever its group changes.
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
    // A lower bound on the number of decimals of a sum's values.  Deleting a value does not raise
    // it.
    least_scale,
    opaque
  };

  Kind kind;
  Aggref* aggregate;
  // For a sum, the positions in the group of the subtotals that go with it: the count of its
  // values, and their least scale if scales can vary.
  int count = 0;
  std::optional<int> least_scale = {};
  // Likewise the count of the values that have the greatest possible scale, if the query shows what
  // that is. can_take_from() in delta/arithmetic.cpp explains why scales matter.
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
  // The position of the first subtotal, which counts the group's rows.  The columns before it
  // identify the group.
  [[nodiscard]] int first_subtotal() const { return static_cast<int>(labels_.size()); }
  [[nodiscard]] const std::vector<Subtotal>& subtotals() const { return subtotals_; }
  [[nodiscard]] bool has_grouping_sets() const { return has_grouping_sets_; }
  // Whether equal keys can look different, as 1.5 and 1.50 do.
  [[nodiscard]] bool has_loose_key() const { return has_loose_key_; }
  // Whether the group is that of all rows, which exists even if there are none.
  [[nodiscard]] bool is_grand_total(const pg::RowValues& group) const;
  // Describes the stored form of a group.  Groups that were stored under another layout cannot be
  // read.
  [[nodiscard]] std::string layout() const;

  // What the aggregation's lower half has to select after the keys.
  [[nodiscard]] std::vector<Node*> expressions_after_keys() const;
  // If `node` is one of the aggregation's keys or results, returns the expression that computes it
  // from a stored group.  Otherwise null.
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
