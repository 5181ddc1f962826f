// Turns a mart's pending marks into the mart dates that they may affect.
//
// A mark of sales for 12 March affects 12 March in a daily mart, and 1 March in a monthly one.  A
// mark of a joined table, such as a renamed product, has no date.  Its copies are followed through
// the joins to the sales of that product: see mart/reach.hpp.  If that fails, it affects every
// date.
#pragma once

#include <vector>

#include "analysis/key_joins.hpp"
#include "catalog/copy_requests.hpp"
#include "journal/journal.hpp"
#include "mart/plan.hpp"

namespace late_arrival::mart {

// A mark, and the mart dates that it may affect.
struct PendingMark {
  journal::Mark mark;
  DateSet dates;

  [[nodiscard]] bool bears_on(const Leaf& leaf) const {
    return leaf.input && leaf.input->id == mark.source;
  }
};

struct PendingWork {
  journal::Backlog backlog;
  std::vector<PendingMark> causes;
  DateSet dates;
  // The dates that a condition on current_date has begun to exclude since the last run.
  DateSet aged_out = {};

  [[nodiscard]] bool empty() const { return causes.empty(); }
};

// The map from a leaf's business dates to the result's dates, through a calendar table.  Nothing if
// the leaf is joined to no calendar, or if the calendar has pending changes itself.
std::optional<DateMap> map_through_calendar(std::size_t leaf, const std::vector<Leaf>& leaves,
                                            const analysis::KeyGraph& graph,
                                            const std::vector<PendingMark>& causes,
                                            const pg::TimeZone& zone,
                                            const pg::HeldSnapshot& snapshot);

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot);

// Follows tagged changed rows of an input through the joins, and returns the mart dates for each
// tag.  Nothing if they cannot be found.  Call it as the mart's owner.
std::optional<std::map<int, DateSet>> dates_by_tag(const MartPlan& plan, const PendingWork& work,
                                                   TableId input, const ChangedRows& rows,
                                                   const pg::HeldSnapshot& snapshot);

// Adds to the request the columns that pending_work() needs to find the dates of a change.  Call it
// as the mart's owner.
void request_copies_for_dates(const MartPlan& plan, catalog::copy_requests::Request& request);

}  // namespace late_arrival::mart
