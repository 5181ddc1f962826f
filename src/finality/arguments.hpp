// The JSON arguments that name a mart's columns.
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

  // Only the rows with these grains, all of which it contains.  They must last as long as it does.
  [[nodiscard]] Scope narrowed_to(const std::vector<pg::Value>& grains) const;

  [[nodiscard]] bool is_everything() const { return members_.empty() && !grains_; }
  [[nodiscard]] bool contains(pg::Value grain) const;
  // These two are as the user gave them.  The second is NULL for all rows.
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

  // The object with the columns' own names.  Each value is a number, for a numeric measure.
  [[nodiscard]] pg::Value figures(pg::Value given, const char* argument) const;
  // The object as a run would write those columns of a row, so that the two compare equal.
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
