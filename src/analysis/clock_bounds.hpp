// Conditions such as "sold_on > current_date - 30", whose limit moves at midnight.
//
// A run replaces current_date with a constant, so that all its queries agree on the day.  When the
// day has changed, only the dates between the old limit and the new one have to be computed again.
#pragma once

#include <functional>
#include <vector>

#include "core/date_set.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::analysis {

struct ClockBound {
  Query* level;
  // What is compared with the limit, in base terms.
  Node* bounded;
  // The other side of the comparison, with current_date not yet replaced.
  Node* limit;
  // Whether the limit is a lower bound, and whether the comparison is < or > rather than <= or >=.
  bool is_lower;
  bool is_strict;

  struct Turn {
    // `changed` has the days of `bounded` for which the condition may give another result.
    // `aged_out` has those of them that have fallen below a lower bound, and will never pass again.
    DateSet changed;
    DateSet aged_out;
  };
  // What happens when current_date moves from one day to another.  It evaluates the limit, so the
  // mart's time zone and other settings must be in force.
  [[nodiscard]] Turn turn(Day from, Day to, pg::TimeZone& zone) const;
};

// Finds such conditions in WHERE and ON, and replaces current_date in their limits with today().
std::vector<ClockBound> fix_today(Query* query, const std::function<Day()>& today);

}  // namespace late_arrival::analysis
