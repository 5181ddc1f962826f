// Checks the JSON arguments of decisions and control totals (scope, totals, tolerance and
// expected_impact), whose keys are columns of a mart.
#pragma once

#include <set>

#include "mart/plan.hpp"

namespace late_arrival::finality {

// The rows of a mart that have some values in columns of the grain, as in {"store_id": 1}.
class Scope {
 public:
  // All rows.
  Scope() = default;
  explicit Scope(pg::Value json) : json_{json}, members_{pg::members_of(json)} {}

  // Returns a scope of just the rows with these grains, which must all be in this scope.  The
  // values are not copied, so they must outlive the result.
  [[nodiscard]] Scope narrowed_to(const std::vector<pg::Value>& grains) const;

  [[nodiscard]] bool is_everything() const { return members_.empty() && !grains_; }
  [[nodiscard]] bool contains(pg::Value grain) const;
  // These two return the scope as it was given, ignoring narrowed_to().  json() is NULL for all
  // rows.
  [[nodiscard]] const pg::JsonMembers& members() const { return members_; }
  [[nodiscard]] pg::Value json() const { return members_.empty() ? pg::kNullJson : json_; }

 private:
  pg::Value json_;
  pg::JsonMembers members_;
  std::optional<std::set<pg::Value, pg::JsonLess>> grains_;
};

class Arguments {
 public:
  explicit Arguments(const mart::MartPlan& plan) : plan_{plan}, shape_{plan.shape()} {}

  // Checks an object such as {"revenue": 70}: each key must name a numeric column outside the
  // grain, and each value must be a number.  Returns it with the keys spelt as the columns are.
  [[nodiscard]] pg::Value figures(pg::Value given, const char* argument) const;
  // Checks a scope, and casts each value to its column's type.  The result is encoded as a run
  // encodes a row's grain, so that the two can be compared as JSON.
  [[nodiscard]] pg::Value scope(pg::Value given) const;
  void require_tolerances_fit(pg::Value totals, pg::Value tolerance) const;
  [[nodiscard]] int position_of(const std::string& name) const;
  [[nodiscard]] pg::Error invalid(const char* argument) const;

 private:
  [[nodiscard]] pg::JsonMembers members(pg::Value object, const char* argument) const;

  const mart::MartPlan& plan_;
  const mart::Shape& shape_;
};

}  // namespace late_arrival::finality
