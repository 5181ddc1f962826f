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
  // Whether a row of the source whose day is not in the calendar has to add nothing to the result.
  enum class Join : bool { any, required };

  // A table without a business date that has a dating, and that the leaf joins by its own business
  // date.  The graph's first scans are the leaves, and `datings` has an item for each of those.
  static std::optional<Calendar> of(std::size_t leaf, const std::vector<Leaf>& leaves,
                                    const std::vector<std::optional<Dating>>& datings,
                                    const analysis::KeyGraph& graph, Join join,
                                    const pg::TimeZone& zone);

  [[nodiscard]] const Leaf& table() const { return *table_; }
  // From the leaf's business dates to the result's.  It may lack those that lead to none of
  // `wanted`.  Call it as the mart's owner.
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
