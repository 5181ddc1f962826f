#include "ddl/late_alerts.hpp"

#include <set>

#include "catalog/installation.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"

namespace late_arrival::ddl {
namespace {

// The marts to check at commit.  An entry from a subtransaction that rolled back does no harm,
// because the check finds that the mart is not broken.
std::set<TableId> undefined_marts;

void alert_undefined_marts() {
  pg::call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
  if (catalog::installation::is_installed()) {
    for (const TableId id : undefined_marts) {
      if (!mart::definition::exists(id)) mart::alert_if_broken(id);
    }
  }
  pg::call(PopActiveSnapshot);
}

void alert_at_commit(XactEvent event, void* /*argument*/) {
  if (undefined_marts.empty()) return;
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
    pg::enter(alert_undefined_marts);
  undefined_marts.clear();
}

}  // namespace

void check_mart(TableId mart) {
  if (mart::definition::exists(mart)) return mart::alert_if_broken(mart);
  if (catalog::marts::find(mart)) undefined_marts.insert(mart);
}

void watch_transactions() { RegisterXactCallback(alert_at_commit, nullptr); }

}  // namespace late_arrival::ddl
