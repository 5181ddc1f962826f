// Who may close, reopen and decide for a mart.  If the mart has no approvers, that is its owner.
// Otherwise it is the members of the approving roles, and not the owner.
#pragma once

#include <vector>

#include "catalog/marts.hpp"

namespace late_arrival::catalog::approvers {

// The approving roles, sorted by OID.  Some may have been dropped since.
std::vector<Oid> of_mart(TableId mart);
// Needs the mart's lock.
void save(TableId mart, const std::vector<Oid>& roles);

// Fails unless the current role may decide.  Call it again once you have the mart's lock, because
// the approvers may have changed while you waited.
void require_decider(const Mart& mart);

}  // namespace late_arrival::catalog::approvers
