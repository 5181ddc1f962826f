// The consumers that call claim_dates(): their names, their owners, and the dates that they have
// claimed.
#pragma once

#include <string>
#include <vector>

#include "core/date_set.hpp"
#include "core/ids.hpp"

namespace late_arrival::catalog::claimants {

struct Claimant {
  TableId id{};
  TableId source{};
  // Whether the current role has the privileges of the role that made it.
  bool is_own = false;
};

// The consumers with that name.  Each source has at most one.
std::vector<Claimant> named(const std::string& name);
std::vector<Claimant> all();

// Adds a consumer that belongs to the current role.
TableId add(TableId source, const std::string& name);
void remove(TableId id);

// Every date that the consumer has ever claimed.  It may still hold rows for a date on which the
// source has none left.
DateSet dates_given_to(TableId id);
void give(TableId id, const DateSet& dates);

}  // namespace late_arrival::catalog::claimants
