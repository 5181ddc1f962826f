// Conditions such as "sold_on > current_date - 30", which move when the day turns.
//
// A run puts its own day in place of current_date, so all its queries agree.  When the day has
// turned, only the dates between the old limit and the new one have to be computed again.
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
  // It still has current_date in it.
  Node* limit;
  // Whether it keeps earlier values out, and whether it keeps out the limit itself.
  bool is_lower;
  bool is_strict;

  struct Turn {
    // The days of `bounded` on which the condition may have changed, and those of them that it
    // now keeps out for good.
    DateSet changed;
    DateSet aged_out;
  };
  // Call it with the mart's settings.
  [[nodiscard]] Turn turn(Day from, Day to, pg::TimeZone& zone) const;
};

// Finds such conditions in WHERE and ON, and gives them today's date.
std::vector<ClockBound> fix_today(Query* query, const std::function<Day()>& today);

}  // namespace late_arrival::analysis
