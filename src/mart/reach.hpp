// Finds the result dates that changed rows affect, when the rows have no business date that says
// so.  A changed order line affects the date of its order.  A renamed product affects the dates on
// which it was sold.
//
// The run works this out, from the rows that its snapshot sees.  The writer could not, because it
// would miss an order that commits just before it does.
#pragma once

#include <map>

#include "analysis/key_routes.hpp"
#include "mart/plan.hpp"
#include "mart/scan_rows.hpp"

namespace late_arrival::mart {

class Reach {
 public:
  // `datings` has an item for each scan of the graph.
  Reach(const analysis::KeyGraph& graph, std::vector<std::optional<Dating>> datings,
        pg::TimeZone zone);

  // The routes of joins from each scan to a scan that has a Dating.
  [[nodiscard]] const analysis::Routes& routes() const { return routes_; }

  // The dates for each tag of the scan's changed rows.  The scan must have a route.  They are not
  // complete if the budget is spent.
  [[nodiscard]] std::map<int, DateSet> dates_of(std::size_t scan,
                                                const std::vector<ScanSource>& sources,
                                                Budget& budget) const;

 private:
  std::vector<std::optional<Dating>> datings_;
  analysis::Routes routes_;
  mutable pg::TimeZone zone_;
};

std::vector<std::optional<Dating>> datings_of(const std::vector<Leaf>& leaves);

}  // namespace late_arrival::mart
