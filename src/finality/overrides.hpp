// The exceptions to holding.  Overrides says why a run may change final dates, and OverriddenPart
// works out how much of one held row's change that lets through.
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
  // The new table replaces a dropped one, whose final dates it inherits.
  bool is_refill = false;
  // create_mart() is adopting an existing table.  Its dates are corrected even if past the horizon.
  bool is_adoption = false;
  // For a release: on these dates, the rows in `scope` are published.
  DateSet released = {};
  Scope scope = {};
  // All pending changes come from a release in a mart underneath, and are released here too.
  bool is_cascade = false;
  // Measures that a new query has added.  They have no final figures yet, so they are filled in
  // even on held dates.
  std::vector<std::string> new_columns = {};

  [[nodiscard]] bool releases_all_of(BusinessDate date) const {
    return scope.is_everything() && released.contains(date);
  }
};

class OverriddenPart {
 public:
  OverriddenPart(const mart::MartPlan& plan, const Overrides& overrides);

  // Returns the part of a held change that is to be applied, if any.  Its `actual` may be a blend
  // of the published row and the query's row, which is valid until the next call.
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
