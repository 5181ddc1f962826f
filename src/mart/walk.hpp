// Follows changed rows back along a route of joins, to the rows that they bear on.
//
// From a renamed region it goes to that region's customers, and from those to their orders.  At
// each step it takes the deleted rows as well as the current ones, and an updated row counts with
// both its old key and its new one.  So it finds every row that the change can affect, whether the
// other tables are taken as they are or as they were.
#pragma once

#include "analysis/key_routes.hpp"
#include "mart/scan_rows.hpp"

namespace late_arrival::mart {

// Some rows of a scan that the walk has come to.
struct Reached {
  // Gets the values of the outputs, and the tags of the changed rows that led to them.
  using Handler = std::function<void(std::span<const pg::Value>, const Tags&)>;

  std::size_t scan;
  // The key values that select these rows.  Null for the changed rows that the walk starts from.
  std::shared_ptr<const KeySet> key;
  std::function<void(const std::vector<Node*>& outputs, const Handler&)> select;
};

// `sources` has an item for each scan.  Changed rows without tags of their own have the tag 0.
void walk_back(const analysis::Routes& routes, const std::vector<ScanSource>& sources,
               std::size_t start, Budget& budget,
               const std::function<void(const Reached&)>& at_end);

}  // namespace late_arrival::mart
