// The consumers that claim_dates() has made: their names, their owners, and the dates that they
// were given.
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

// At most one for each source.
std::vector<Claimant> named(const std::string& name);
std::vector<Claimant> all();

// It belongs to the current role.
TableId add(TableId source, const std::string& name);
void remove(TableId id);

// Every date that it was ever given, since it may hold rows of a date that the source has lost.
DateSet dates_given_to(TableId id);
void give(TableId id, const DateSet& dates);

}  // namespace late_arrival::catalog::claimants
