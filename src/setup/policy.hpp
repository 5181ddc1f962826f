// The arguments of create_mart() that say when figures are final.
#pragma once

#include "catalog/marts.hpp"
#include "catalog/policy.hpp"
#include "pg/function.hpp"

namespace late_arrival::setup {

catalog::PolicyOptions policy_from(const pg::Call& call, const std::string& mart,
                                   const catalog::MartConfig& config);

// Nothing that is final stops being so.  Needs the mart's lock.
void apply_policy(const catalog::Mart& mart, const catalog::PolicyOptions& options);
// The same for a mart whose query stays, with a run before and after.  It takes the lock itself.
void change_policy(const catalog::Mart& mart, const catalog::PolicyOptions& options);
// For a mart that is going: its final dates stay final if it comes back.
void suspend_policy(const catalog::Mart& mart);

// After that, leaves nothing for the next mart of its name to inherit.
void forget_policy(TableId mart);

// For a table that is adopted again, or takes another's place.  Fails if its rows were final, and
// the date column is not among the columns that they `had`.
void require_known_dates(const catalog::Mart& mart, const std::vector<std::string>& had);
// Fails if a mart with final rows would take its dates from another column.
void require_same_dates(const catalog::Mart& mart, const catalog::MartConfig& wanted);

}  // namespace late_arrival::setup
