// Who may close, reopen and decide for a mart: its owner, until it has approvers.
#pragma once

#include <vector>

#include "catalog/marts.hpp"

namespace late_arrival::catalog::approvers {

// In order.  A role may have been dropped since.
std::vector<Oid> of_mart(TableId mart);
// Needs the mart's lock.
void save(TableId mart, const std::vector<Oid>& roles);

// Fails unless the current role may decide.  Ask again once you have the mart's lock.
void require_decider(const Mart& mart);

}  // namespace late_arrival::catalog::approvers
