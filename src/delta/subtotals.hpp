// A mart's stored subtotals, group by group.
//
// They are those of its query as the last run's snapshot showed it, on every date that is not
// retired, whether or not that run published the date.  So each run replaces those of all its
// dates, whichever way it computes them.  Only the holder of the mart's lock touches them.
//
// Subtotals that cannot be read, as after an update that changes their format, are thrown away and
// come back date by date: the next change to 12 March rebuilds 12 March, and later ones take a
// delta.  Until a run has stored every date, one with no stored group counts as unknown, not empty.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delta/subtotal_plan.hpp"
#include "mart/plan.hpp"

namespace late_arrival::delta {

struct StoredLayout {
  std::string layout;
  bool has_every_date;
};

// Nothing if the mart has no subtotals.
std::optional<StoredLayout> stored_layout(TableId mart, const pg::HeldSnapshot& snapshot);
// Makes the layouts that version 0.1.0 stored say which format they have.
void tag_old_layouts();
void forget_subtotals(TableId mart);

class Subtotals {
 public:
  Subtotals(const mart::MartPlan& plan, const SubtotalPlan& subtotal_plan);

  [[nodiscard]] BusinessDate date_of(const TupleTableSlot& group) const {
    return plan_.shape().date_of(pg::value_of(group, 0));
  }

  void load(const DateSet& dates, const pg::HeldSnapshot& snapshot,
            const std::function<void(pg::RowValues&)>& on_group) const;

  // Those of the dates that have a stored group.
  [[nodiscard]] DateSet stored_among(const DateSet& dates, const pg::HeldSnapshot& snapshot) const;

  // Forgets all groups.  `has_every_date` is for a run that goes on to store every date.
  void start_afresh(bool has_every_date) const;
  void remove(const DateSet& dates) const;
  // Stores those of the groups that are on the dates.
  void add(const pg::NamedRows& groups, const DateSet& dates) const;

 private:
  const mart::MartPlan& plan_;
  const SubtotalPlan& subtotal_plan_;
  std::vector<pg::Form> forms_;
};

}  // namespace late_arrival::delta
