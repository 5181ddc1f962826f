// A calendar table, as a step on the way from a source's dates to those of a query's result.
//
// In "sales JOIN calendar ON day = sold_on GROUP BY period_start" the calendar's rows say which
// days make up each period.  That gives a period its last day, and a touched day its period.
#pragma once

#include "analysis/key_joins.hpp"
#include "mart/plan.hpp"

namespace late_arrival::mart {

class Calendar {
 public:
  // `required` accepts only a join that drops the source's rows whose day is not in the calendar.
  enum class Join : bool { any, required };

  // Finds the leaf's calendar: a table that has a Dating but no business date, and that is joined
  // on the leaf's business date.  The graph's first scans must be the leaves, and `datings` has an
  // item for each leaf.
  static std::optional<Calendar> of(std::size_t leaf, const std::vector<Leaf>& leaves,
                                    const std::vector<std::optional<Dating>>& datings,
                                    const analysis::KeyGraph& graph, Join join,
                                    const pg::TimeZone& zone);

  [[nodiscard]] const Leaf& table() const { return *table_; }
  // Reads the calendar, and returns the map from the leaf's business dates to the result's dates.
  // The map may omit days that lead to no date in `wanted`. Call it as the mart's owner.
  [[nodiscard]] DateMap read(const pg::HeldSnapshot& snapshot,
                             const DateSet& wanted = DateSet::everything()) const;

 private:
  Calendar(const Leaf& table, Dating dating, Node* day, pg::DateType day_type, DateMap to_day,
           pg::TimeZone zone);

  const Leaf* table_;
  Dating dating_;
  Node* day_;
  pg::DateType day_type_;
  DateMap to_day_;
  mutable pg::TimeZone zone_;
};

}  // namespace late_arrival::mart
