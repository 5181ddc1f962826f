#include "update/migrate.hpp"

#include "catalog/installation.hpp"
#include "catalog/owners.hpp"
#include "catalog/store.hpp"
#include "delta/subtotals.hpp"
#include "shmem/touched_set.hpp"

namespace late_arrival::update {

void migrate(Origin origin) {
  if (origin == Origin::dump) catalog::store::run_ddl("CALL reset_privileges()");
  catalog::owners::record_by_name();
  delta::tag_old_layouts();
}

SQL_FUNCTION(migrate) {
  if (!catalog::installation::is_running_script()) {
    throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED, "only an update script can migrate late_arrival"}
        .hint("Use ALTER EXTENSION late_arrival UPDATE.");
  }
  // A database that is still paused after a restore is migrated when it resumes.
  if (!catalog::installation::is_active()) return pg::kVoid;
  update::migrate(Origin::update);
  catalog::installation::mark_data_as_current();
  shmem::note_schedule_change();
  return pg::kVoid;
}

}  // namespace late_arrival::update
