// Finds a chain of joins (a "route") from each scan of a query to some chosen scans (the "ends").
//
// With orders as the end, the route of regions may be: regions are looked up from customers, and
// customers from orders.  Followed forward from some orders, it says which regions they need.
// Followed back from a changed region, it says which orders are affected.
#pragma once

#include <vector>

#include "analysis/key_joins.hpp"

namespace late_arrival::analysis {

enum class Direction : bool { forward, back };

class Routes {
 public:
  // Where a scan has several routes, this picks the one that is likely to read the fewest rows in
  // that direction.
  Routes(const KeyGraph& graph, const std::vector<bool>& is_end, Direction direction);

  [[nodiscard]] bool connects(std::size_t scan) const { return steps_.at(scan).is_connected; }
  // The join by which the scan is looked up on its route.  Null for an end, or without a route.
  [[nodiscard]] const KeyJoin* join_of(std::size_t scan) const { return steps_.at(scan).join; }
  [[nodiscard]] std::vector<std::size_t> ends_of(std::size_t scan) const;

 private:
  struct Step {
    bool is_connected = false;
    const KeyJoin* join = nullptr;
    double rows = 0;
  };

  std::vector<Step> steps_;
};

// Whether an index of the table can find the rows with given values of the key.
bool is_indexed(Oid table, const ScanKey& key);

}  // namespace late_arrival::analysis
