// What a run decided about each of its dates.  store() saves it for later runs and for the views.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "finality/date_states.hpp"
#include "finality/totals.hpp"
#include "mart/pending.hpp"

namespace late_arrival::finality {

// The decision about one date.
struct Verdict {
  DateState state;
  // The date is past its horizon, and the policy says to apply its changes all the same.
  bool restates_final = false;
  // Set for a remnant: a day that an earlier query had as a date (see find_remnants() in
  // publish_decision.cpp).  `period` is the mart date that the day now belongs to.  `is_own_day`
  // says that the mart's declared period is longer than a day, and must be ignored for this date.
  BusinessDate period;
  bool is_own_day = false;
  bool was_published = false;
  // The date has fallen outside a bound such as current_date - 30.  Deleting its rows is not a
  // restatement.
  bool has_aged_out = false;
  // Why a difference is held on the date, or would be if it had one.
  std::optional<Hold> protection;
  // How many of the date's rows differ from the query's.  Of those, how many the run changes, how
  // many it changes in new columns alone, and how many still differ afterwards.
  std::int64_t changes = 0;
  std::int64_t applied = 0;
  std::int64_t filled = 0;
  std::int64_t withheld = 0;
  std::vector<const mart::PendingMark*> causes;
};

struct Outcome {
  const catalog::Mart& mart;
  const mart::PendingWork& work;
  // `dates` are those that the run covered, and `retired` those that it must leave alone.
  const DateSet& dates;
  DateSet retired;
  // The dates on which the run compared only the changed rows, and the grains of those rows on the
  // dates that were held.
  const DateSet& by_group;
  const Grains& touched_grains;
  const std::map<BusinessDate, Verdict>& verdicts;
  // The states that earlier runs left on those dates.
  const DateStates& before;
  const audit::Restatements& held_rows;
  const Totals& totals;
  // The causes of the differences that stay held or unpublished.
  CausesByDate deferred = {};

  [[nodiscard]] DateSet held_dates() const;
};

// Needs the mart's lock.  Returns the dates whose held rows changed.
DateSet store(const Outcome& outcome);

}  // namespace late_arrival::finality
