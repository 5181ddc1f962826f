// Chains of joins that connect each scan of a query with some chosen ones, its ends.
//
// With orders as the end, the route of regions may be: regions are looked up from customers, and
// those from orders.  Followed forward, it says which regions some orders need.  Followed back, it
// says which orders a changed region bears on.
#pragma once

#include <vector>

#include "analysis/key_joins.hpp"

namespace late_arrival::analysis {

enum class Direction : bool { forward, back };

class Routes {
 public:
  // Of several routes it takes the one that is likely to read the fewest rows in that direction.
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
