// Which role owns a consumer, or owned a table that has been dropped.
//
// Each has its owner's name in its own row, but no event trigger fires when a role is renamed.  So
// the role's OID is kept too, in a type of ours that a dump writes as the role's current name.  The
// stored name counts only if that role no longer exists.  The view recorded_owner applies this.
#pragma once

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog::owners {

void record(TableId owned, Oid role);
void forget(TableId owned);
// Records the roles that now have the stored names, which is all that version 0.1.0 kept.
void record_by_name();

}  // namespace late_arrival::catalog::owners
