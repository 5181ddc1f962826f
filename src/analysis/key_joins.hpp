// What a query's equalities say about which rows of its scans can meet.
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
  // Whether the planner would read all of `looked_up` for even one referring row.
  bool is_hidden;
};

// A key by which some scans can be cut, so that the query's result is that of the rows with some
// values, together with that of the rows with all others.
//
// "DISTINCT ON (customer_id) ... FROM orders" can be cut by orders.customer_id.  A FULL JOIN can be
// cut by its key, on both sides at once.
using Slicing = std::vector<ScanKey>;

class KeyGraph {
 public:
  // Takes a rewritten query.
  explicit KeyGraph(Query* query);

  // Those of inputs_of().  Keys refer to them by position.
  [[nodiscard]] const std::vector<TableReference>& scans() const { return scans_; }
  [[nodiscard]] const std::vector<KeyJoin>& joins() const { return joins_; }
  // They leave aside what the query's own level does with its joined rows, as is_linear_in() does.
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
