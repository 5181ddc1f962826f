// What a run may overrule, and the part of a held row's change that this lets through.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "finality/arguments.hpp"
#include "mart/comparison.hpp"

namespace late_arrival::finality {

struct Overrides {
  // A new table has no figures to protect.
  bool is_first_fill = false;
  // It takes the place of one that was dropped, whose final dates it inherits.
  bool is_refill = false;
  // An adopted table is brought up to date, whatever its dates' age.
  bool is_adoption = false;
  // The rows in the scope are published on these dates.
  DateSet released = {};
  Scope scope = {};
  // All that is pending comes of a release in a mart underneath, and is released too.
  bool is_cascade = false;
  // Measures that the query has just gained.  Nobody has signed them, so they are filled.
  std::vector<std::string> new_columns = {};

  [[nodiscard]] bool releases_all_of(BusinessDate date) const {
    return scope.is_everything() && released.contains(date);
  }
};

class OverriddenPart {
 public:
  OverriddenPart(const mart::MartPlan& plan, const Overrides& overrides);

  // The change to apply although the date is held, if any.  Its `actual` may be a row between the
  // published one and the query's, which lasts until the next call.
  std::optional<mart::Change> of(const mart::Change& change);
  // Whether the change does nothing but fill new columns.
  bool only_fills(const mart::Change& change);

 private:
  std::optional<mart::Change> filled(const mart::Change& change);
  std::optional<mart::Change> cascaded(const mart::Change& change);
  void start_from(const mart::Change& change);
  void set(int position, pg::Value value);
  [[nodiscard]] std::optional<mart::Change> blended(const mart::Change& change) const;

  const mart::MartPlan& plan_;
  const mart::Shape& shape_;
  const Overrides& overrides_;
  std::vector<int> new_measures_;
  std::vector<int> additive_;
  TupleTableSlot* blend_ = nullptr;
};

}  // namespace late_arrival::finality
