// The work that a mart's pending marks amount to.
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
  // Those that a bound by current_date has come to keep out.
  DateSet aged_out = {};

  [[nodiscard]] bool empty() const { return causes.empty(); }
};

// The dates of a query's result that some business dates of a leaf bear on, through a calendar
// table.  Nothing unless it has one, and that has not changed itself.
std::optional<DateMap> map_through_calendar(std::size_t leaf, const std::vector<Leaf>& leaves,
                                            const analysis::KeyGraph& graph,
                                            const std::vector<PendingMark>& causes,
                                            const pg::TimeZone& zone,
                                            const pg::HeldSnapshot& snapshot);

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot);

// The mart dates that each tag of some of an input's pending rows leads to through the joins.
// Nothing if that cannot be told.  Call it as the mart's owner.
std::optional<std::map<int, DateSet>> dates_by_tag(const MartPlan& plan, const PendingWork& work,
                                                   TableId input, const ChangedRows& rows,
                                                   const pg::HeldSnapshot& snapshot);

// Adds the copies from which pending_work() tells the dates of a change.  Call it as the mart's
// owner.
void request_copies_for_dates(const MartPlan& plan, catalog::copy_requests::Request& request);

}  // namespace late_arrival::mart
