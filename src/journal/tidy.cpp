#include "journal/tidy.hpp"

#include <utility>

#include "catalog/locks.hpp"
#include "catalog/members.hpp"
#include "journal/folding.hpp"
#include "journal/late_batches.hpp"
#include "journal/revisions.hpp"
#include "pg/background.hpp"

namespace late_arrival::journal {
namespace {

bool requested = false;

void at_transaction(XactEvent event, void* /*argument*/) {
  if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE)
    return;
  // Without a free worker slot, the next request or the next run does the work.
  if (std::exchange(requested, false)) {
    pg::start_background("late_arrival tidy", "late_arrival_tidy_main", MyDatabaseId);
  }
}

}  // namespace

void tidy(TableId source) {
  if (IsolationUsesXactSnapshot() ||
      !catalog::locks::try_acquire(catalog::locks::Purpose::tidy, source))
    return;

  // We cannot see an uncommitted subscription, and would delete marks that it needs.  So no
  // consumer may be subscribing while we take the snapshot.  One that subscribes afterwards starts
  // from a later snapshot, which sees every change whose mark we can delete.
  if (!catalog::locks::try_acquire(catalog::locks::Purpose::subscribe, source)) return;
  const auto snapshot = pg::HeldSnapshot::latest();
  catalog::locks::release(catalog::locks::Purpose::subscribe, source);

  fold_marks(source, snapshot);
  catalog::members::forget_unmarked_changes(source);
  fold_revisions(source);
  expire_late_rows(source);
  cap_late_rows(source);
}

void request_tidying() { requested = true; }

void watch_for_tidying_requests() { RegisterXactCallback(at_transaction, nullptr); }

}  // namespace late_arrival::journal
