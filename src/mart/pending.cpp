#include "mart/pending.hpp"

namespace late_arrival::mart {

PendingWork pending_work(const Plan& plan, const pg::HeldSnapshot& snapshot) {
  PendingWork work{journal::read(plan.mart().id, snapshot), {}, {}};
  for (const journal::Mark& mark : work.backlog.pending) {
    pg::check_for_interrupts();
    work.causes.push_back({mark, plan.dates_affected(mark.source, mark.dates())});
    work.dates.add(work.causes.back().dates);
  }
  return work;
}

}  // namespace late_arrival::mart
