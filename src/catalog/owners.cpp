#include "catalog/owners.hpp"

#include "catalog/installation.hpp"
#include "catalog/store.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::catalog::owners {

void record(TableId owned, Oid role) {
  if (!installation::is_current()) return;
  // Repeating a set-up call must not wait for another transaction's row.
  if (!store::run("SELECT FROM owner_role WHERE owned_id = $1 AND role::oid = $2", owned, role)
           .empty())
    return;
  store::run(R"(
      INSERT INTO owner_role (owned_id, role) VALUES ($1, $2::role_ref)
      ON CONFLICT (owned_id) DO UPDATE SET role = excluded.role)",
             owned, role);
}

void forget(TableId owned) { store::run("DELETE FROM owner_role WHERE owned_id = $1", owned); }

void record_by_name() {
  store::run(R"(
      INSERT INTO owner_role (owned_id, role)
      SELECT owned_id, coalesce(t.owner_oid, o.owner_oid)::role_ref
      FROM recorded_owner o LEFT JOIN located_table t ON t.table_id = o.owned_id
      WHERE coalesce(t.owner_oid, o.owner_oid) IS NOT NULL
      ON CONFLICT DO NOTHING)");
}

// Unlike regrole, role_ref accepts the name of a role that does not exist, so that a dump can be
// restored without its roles.
SQL_FUNCTION(role_ref_in) {
  return call.result(
      pg::call(get_role_oid, DatumGetCString(call.required<pg::Value>(0).datum), true));
}

SQL_FUNCTION(role_ref_out) {
  const char* name = pg::call(GetUserNameFromId, call.required<Oid>(0), true);
  return CStringGetDatum(pg::call(pstrdup, name != nullptr ? name : ""));
}

}  // namespace late_arrival::catalog::owners
