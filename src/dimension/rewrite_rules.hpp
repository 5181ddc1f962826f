// Decides whether facts may get their surrogate keys by a rewrite of their table instead of an
// UPDATE.
//
// A rewrite fires no triggers, is not seen by logical replication, and makes the new keys visible
// even to older snapshots.  So it is allowed only where nobody could notice the difference, as with
// a table that dbt has just built.
#pragma once

#include <span>

#include "dimension/bound_link.hpp"

namespace late_arrival::dimension {

// Whether this transaction holds a lock that blocks the source's writers, and nothing depends on
// seeing the surrogate keys change by UPDATE.  Each link must have a surrogate key.
bool allows_rewrite(const catalog::Source& source, std::span<const BoundLink> links);

// Takes ACCESS EXCLUSIVE locks on the source and on `tables`. Returns false, with no lock taken, if
// that would mean waiting, or if another transaction has a snapshot that should see the old keys.
bool lock_for_rewrite(const catalog::Source& source, const std::vector<Oid>& tables);

}  // namespace late_arrival::dimension
