#include "mart/repair.hpp"

#include "catalog/claimants.hpp"
#include "catalog/store.hpp"
#include "journal/journal.hpp"
#include "mart/health.hpp"
#include "shmem/touched_set.hpp"

namespace late_arrival::mart {

bool repair_subscriptions(const MartPlan& plan) {
  if (plan.is_subscribed()) return false;
  subscribe(plan.mart(), tables_of(plan.leaves()));
  journal::touch_mart(plan.mart().id, ChangeKind::definition);
  shmem::note_schedule_change();
  return true;
}

void repair_triggers(const MartPlan& plan) {
  for (const capture::Watch& watch : watches_of(plan)) require_no_fault(plan.mart(), watch.mend());
}

void resume() {
  if (catalog::store::is_active()) return;
  catalog::store::activate();
  for (const TableId mart : catalog::marts::all()) journal::touch_mart(mart, ChangeKind::recheck);
  for (const catalog::claimants::Claimant& claimant : catalog::claimants::all()) {
    journal::touch(claimant.source, DateSet::everything(), ChangeKind::recheck, claimant.id);
  }
  shmem::note_schedule_change();
}

}  // namespace late_arrival::mart
