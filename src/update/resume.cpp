#include "update/resume.hpp"

#include "catalog/claimants.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/marts.hpp"
#include "journal/journal.hpp"
#include "mart/meaning.hpp"
#include "shmem/touched_set.hpp"
#include "update/migrate.hpp"

namespace late_arrival::update {

void resume() {
  if (catalog::installation::is_active()) return;
  if (!catalog::installation::has_current_data()) {
    if (!catalog::installation::is_empty()) {
      // Of two connections that resume at once, the second waits and finds the work done.
      catalog::locks::acquire(catalog::locks::Purpose::migrate, TableId{});
      if (catalog::installation::is_active()) return;
      migrate(Origin::dump);
    }
    catalog::installation::mark_data_as_current();
  }

  catalog::installation::activate();
  for (const TableId id : catalog::marts::all()) {
    journal::touch_mart(id, ChangeKind::recheck);
    if (const std::optional<catalog::Mart> mart = catalog::marts::find(id))
      mart::confirm_binding(*mart);
  }
  for (const catalog::claimants::Claimant& claimant : catalog::claimants::all()) {
    journal::touch(claimant.source, DateSet::everything(), ChangeKind::recheck, claimant.id);
  }
  shmem::note_schedule_change();
}

}  // namespace late_arrival::update
