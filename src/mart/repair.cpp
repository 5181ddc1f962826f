#include "mart/repair.hpp"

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
  for (const pg::Row& row : catalog::store::run("SELECT source_id, consumer_id FROM claimant")) {
    journal::touch(row.get<TableId>(0), DateSet::everything(), ChangeKind::recheck,
                   row.get<TableId>(1));
  }
  shmem::note_schedule_change();
}

}  // namespace late_arrival::mart
