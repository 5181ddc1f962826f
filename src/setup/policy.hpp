// The arguments of create_mart() that say when figures are final.
#pragma once

#include "catalog/marts.hpp"
#include "catalog/policy.hpp"
#include "pg/function.hpp"

namespace late_arrival::setup {

catalog::PolicyOptions policy_from(const pg::Call& call, const std::string& mart,
                                   const catalog::MartConfig& config);

// Stores the options.  A longer horizon or an earlier closed_through leaves final what was final.
// Needs the mart's lock.
void apply_policy(const catalog::Mart& mart, const catalog::PolicyOptions& options);
// The same for an existing mart whose query is unchanged.  It takes the lock itself, and runs the
// mart before and after the change.
void change_policy(const catalog::Mart& mart, const catalog::PolicyOptions& options);
// For a mart that is being dropped.  Its final dates stay final if a mart of that name is created
// again.
void suspend_policy(const catalog::Mart& mart);

// For drop_mart(forget => true), after suspend_policy().  The next mart of that name inherits no
// closes, approvers, control totals or settlements.
void forget_policy(TableId mart);

// For a table that is adopted again, or that replaces another.  Fails if the earlier mart had final
// dates, and the new date column is not among the columns that the table `had`.
void require_known_dates(const catalog::Mart& mart, const std::vector<std::string>& had);
// Fails if a mart with final rows would take its dates from another column.
void require_same_dates(const catalog::Mart& mart, const catalog::MartConfig& wanted);

}  // namespace late_arrival::setup
