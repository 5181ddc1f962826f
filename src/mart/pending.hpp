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
  // For a write to a dimension: whether the dates are those of the changed members' facts, and
  // whether it changed nothing that the mart reads.
  bool is_by_member = false;
  bool is_unread = false;

  [[nodiscard]] bool bears_on(const Leaf& leaf) const {
    return !is_unread && leaf.input && leaf.input->id == mark.source;
  }
};

struct PendingWork {
  journal::Backlog backlog;
  std::vector<PendingMark> causes;
  DateSet dates;

  [[nodiscard]] bool empty() const { return causes.empty(); }
};

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::mart
