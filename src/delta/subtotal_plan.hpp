// A mart's aggregates, broken into subtotals that can be added to and taken from.
//
// A group is a row of its date, its other keys and its subtotals.  The mart's own columns would not
// do: an average has lost its count, a sum of 0 may have no values left, and HAVING hides groups.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/aggregation.hpp"
#include "mart/shape.hpp"
#include "pg/query.hpp"

namespace late_arrival::delta {

struct Subtotal {
  enum class Kind : std::uint8_t {
    count,
    sum,
    extreme,
    // No value of a sum has fewer decimals.  It may be less than the least.
    least_scale
  };

  Kind kind;
  Aggref* aggregate;
  // For a sum, positions in the group: how many values it has, and their least scale if that
  // varies.
  int count = 0;
  std::optional<int> least_scale = {};
};

// For a built-in minimum or maximum, the operator that puts the result first.
Oid ordering_of(const Aggref& aggregate);

class SubtotalPlan {
 public:
  // Nothing unless every aggregate is a count, a minimum, a maximum, or an exact sum or average.
  static std::optional<SubtotalPlan> of(const analysis::Aggregation& aggregation,
                                        const mart::Shape& shape);

  [[nodiscard]] const std::vector<pg::Column>& columns() const { return columns_; }
  [[nodiscard]] int key_count() const { return static_cast<int>(keys_.size()); }
  // Whether equal keys can look different, as 1.5 and 1.50 do.
  [[nodiscard]] bool has_loose_key() const { return has_loose_key_; }
  // They follow the keys.  The first counts the group's rows.
  [[nodiscard]] const std::vector<Subtotal>& subtotals() const { return subtotals_; }
  // Differs between two plans whose stored groups cannot be read alike.  It begins with the version
  // of the packed format.
  [[nodiscard]] std::string layout() const;

  // A query that has the mart's scans, and gives groups.
  [[nodiscard]] Query* groups_query() const;
  // A query that turns those groups into the mart's rows.
  [[nodiscard]] Query* rows_query(const pg::NamedRows& groups) const;

 private:
  explicit SubtotalPlan(const analysis::Aggregation& aggregation) : aggregation_{&aggregation} {}

  [[nodiscard]] std::vector<Node*> expressions() const;
  [[nodiscard]] Node* column_at(int position) const;
  int position_of(const Subtotal& subtotal);
  int position_of_sum(const Aggref& original, Oid function, Oid type);
  // Null if it cannot be had from a group.
  Node* in_group_terms(Node* expression);
  Node* from_subtotals(Aggref* aggregate);

  const analysis::Aggregation* aggregation_;
  std::vector<Node*> keys_;
  bool has_loose_key_ = false;
  std::vector<Subtotal> subtotals_;
  std::vector<pg::Column> columns_;
  std::vector<Node*> outputs_;
  Node* condition_ = nullptr;
};

}  // namespace late_arrival::delta
