// Which role owns a consumer, or owned a table that has been dropped.
//
// The consumer's or table's own row has the owner's name.  But no event trigger fires when a role
// is renamed, so that name can go stale.  So we also keep the role's OID, in our type role_ref,
// which a dump writes as the role's current name.  The view recorded_owner uses the OID, and falls
// back on the stored name only if that role has been dropped.
#pragma once

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog::owners {

void record(TableId owned, Oid role);
void forget(TableId owned);
// For migration: version 0.1.0 kept only names, so this records the roles that have those names.
void record_by_name();

}  // namespace late_arrival::catalog::owners
