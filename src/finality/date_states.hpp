// What runs remember about the dates that they held, left unpublished or found complete.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "audit/audit.hpp"
#include "core/date_set.hpp"
#include "pg/session.hpp"

namespace late_arrival::finality {

enum class Hold : std::uint8_t { closed, horizon, partition };

struct DateState {
  std::optional<Hold> hold;
  bool is_unpublished = false;
  bool is_complete = false;

  bool operator==(const DateState&) const = default;
};

using DateStates = std::map<Day, DateState>;
using CausesByDate = std::map<BusinessDate, std::vector<audit::Cause>>;

DateStates load_states(TableId mart, const DateSet& dates, const pg::HeldSnapshot& snapshot);
CausesByDate load_deferred_causes(TableId mart, const DateSet& dates);
// The dates that are held, or that are either that or unpublished.
DateSet held_dates(TableId mart, DayRange days);
DateSet deferred_dates(TableId mart, DayRange days);

// These three need the mart's lock.
// Replaces the held rows of those dates.  Gives the dates whose rows are not as they were.
DateSet replace_held_rows(TableId mart, const DateSet& dates, const audit::Restatements& held);
void replace_states(TableId mart, const DateSet& dates, const DateStates& states,
                    const CausesByDate& deferred);
// Forgets all that runs remember about those dates.
void forget_dates(TableId mart, const DateSet& dates);

}  // namespace late_arrival::finality
