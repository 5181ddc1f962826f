// What a query's equality conditions say about which rows of its scans can be joined to each other.
// A run uses this to read only the rows that a change can affect.
#pragma once

#include <vector>

#include "analysis/key_flow.hpp"

namespace late_arrival::analysis {

// A row of `looked_up` adds nothing to the query's result unless its key equals that of a row of
// one of the `referring` scans.  This holds whatever rows the scans have.
//
// "orders LEFT JOIN customers" looks customers up.  An inner join looks each side up from the
// other.  There are several referring scans where the key comes from a UNION or a COALESCE.
struct KeyJoin {
  ScanKey looked_up;
  std::vector<ScanKey> referring;
  // Whether the planner cannot push this join down to `looked_up`, and so would read all of that
  // scan for even one referring row.
  bool is_hidden;
};

// A key on which the query can be computed piece by piece.  If the scans' rows are split by its
// value, running the query on each piece and combining the results gives the full result.
//
// "DISTINCT ON (customer_id) ... FROM orders" can be sliced by orders.customer_id.  A FULL JOIN can
// be sliced by its key, on both sides at once.
using Slicing = std::vector<ScanKey>;

class KeyGraph {
 public:
  // Takes a rewritten query.
  explicit KeyGraph(Query* query);

  // The result of inputs_of().  ScanKey::scan is a position in this list.
  [[nodiscard]] const std::vector<TableReference>& scans() const { return scans_; }
  [[nodiscard]] const std::vector<KeyJoin>& joins() const { return joins_; }
  // Like is_linear_in(), these describe the rows that the top level's FROM and WHERE give.  They
  // ignore what that level then does with the rows, such as grouping them.
  [[nodiscard]] const std::vector<Slicing>& slicings() const { return slicings_; }

 private:
  void add_joins(const Nesting& level);
  void add_join(const KeyFlow& looked_up, const KeyFlow& referring, std::size_t first_of_level,
                bool is_hidden);
  void add_slicings(const Nesting& level);

  std::vector<TableReference> scans_;
  std::vector<KeyJoin> joins_;
  std::vector<Slicing> slicings_;
};

}  // namespace late_arrival::analysis
