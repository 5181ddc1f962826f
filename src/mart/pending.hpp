// The work that a mart's pending marks amount to.
#pragma once

#include <vector>

#include "journal/journal.hpp"
#include "mart/plan.hpp"

namespace late_arrival::mart {

// A mark, and the mart dates that it may affect.
struct PendingMark {
  journal::Mark mark;
  DateSet dates;
};

struct PendingWork {
  journal::Backlog backlog;
  std::vector<PendingMark> causes;
  DateSet dates;

  [[nodiscard]] bool empty() const { return causes.empty(); }
};

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::mart
