// What a run decided about each of its dates, and storing that for later runs and the views.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "finality/date_states.hpp"
#include "finality/totals.hpp"
#include "mart/pending.hpp"

namespace late_arrival::finality {

struct Verdict {
  DateState state;
  // The date is past its horizon, and the policy says to apply its changes all the same.
  bool restates_final = false;
  // For a remnant of an earlier query: the mart date that its day now belongs to, and whether a
  // declared period would take it for longer than that day.
  BusinessDate period;
  bool is_own_day = false;
  bool was_published = false;
  // The query has stopped showing the date because the day has turned, which restates nothing.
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
  // The dates that the run looked at, and those that it left out because they are retired.
  const DateSet& dates;
  DateSet retired;
  // The dates of which it looked at some grains alone, and those grains where they may be held.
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

// Needs the mart's lock.  Gives the dates whose held rows are not as they were.
DateSet store(const Outcome& outcome);

}  // namespace late_arrival::finality
