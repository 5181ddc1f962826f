#include "mart/repair.hpp"

#include "journal/journal.hpp"
#include "mart/health.hpp"
#include "mart/meaning.hpp"
#include "shmem/touched_set.hpp"

namespace late_arrival::mart {

bool repair_subscriptions(const MartPlan& plan) {
  if (plan.is_subscribed()) return false;
  subscribe(plan.mart(), tables_of(plan.leaves()));
  journal::touch_mart(plan.mart().id, ChangeKind::definition);
  follow_meaning(plan.mart());
  shmem::note_schedule_change();
  return true;
}

void repair_triggers(const MartPlan& plan) {
  for (const capture::Watch& watch : watches_of(plan)) require_no_fault(plan.mart(), watch.mend());
}

}  // namespace late_arrival::mart
