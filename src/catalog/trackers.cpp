#include "catalog/trackers.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::trackers {

bool is_current_role(TableId source) {
  return !store::awaits_update() && !store::run(R"(
      SELECT FROM tracker t JOIN pg_roles r ON r.oid = t.role::oid
      WHERE source_id = $1 AND pg_has_role($2, r.oid, 'USAGE'))",
                                                source, GetUserId())
                                         .empty();
}

void record_current_role(TableId source) {
  forget(source);
  store::run("INSERT INTO tracker (source_id, role) VALUES ($1, $2::role_ref)", source,
             GetUserId());
}

void forget(TableId source) { store::run("DELETE FROM tracker WHERE source_id = $1", source); }

}  // namespace late_arrival::catalog::trackers
