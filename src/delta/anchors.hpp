// Handles a change to an input that a layer is not linear in, by finding the few rows that the
// change can affect.
//
// In "orders LEFT JOIN refunds", a first refund of 30 for order 7 adds the row (7, 30), and also
// removes (7, NULL).  Running the layer over the refund alone cannot show that.  But the layer is
// linear in orders, and only order 7 is affected.  So the layer is run over that order twice:
//
//   dQ = Q(order 7, refunds as they are) - Q(order 7, refunds as they were)
//
// Orders are the "anchor".  If the layer is linear in no input, an analysis::Slicing can serve
// instead.  Under DISTINCT ON (customer_id), the anchor is all the rows of the changed customers.
#pragma once

#include <map>

#include "analysis/key_routes.hpp"
#include "delta/layer.hpp"
#include "mart/scan_rows.hpp"

namespace late_arrival::delta {

// By the position of the input.
using LimitsByInput = std::map<std::size_t, mart::Limits>;

class Anchors {
 public:
  explicit Anchors(const Layer& layer);
  Anchors(const Anchors&) = delete;
  Anchors& operator=(const Anchors&) = delete;

  [[nodiscard]] const analysis::KeyGraph& graph() const { return graph_; }
  [[nodiscard]] const analysis::Routes& routes() const { return routes_; }
  [[nodiscard]] std::vector<const analysis::Slicing*> slicings_with(std::size_t input) const;

  // may_anchor() says whether a route of joins leads from the input to an anchor, which does not
  // depend on the tables' statistics. has_anchor() also checks that the chosen route is usable.
  [[nodiscard]] bool may_anchor(std::size_t input) const;
  [[nodiscard]] bool has_anchor(std::size_t input) const;

  // Limits that select the anchor's rows which the input's changes can affect.  Empty if they
  // affect none.
  [[nodiscard]] LimitsByInput limits_for(std::size_t input,
                                         const std::vector<mart::ScanSource>& sources,
                                         mart::Budget& budget) const;

 private:
  [[nodiscard]] std::vector<bool> find_ends() const;
  [[nodiscard]] bool is_date_of(const analysis::ScanKey& key) const;

  const Layer& layer_;
  analysis::KeyGraph graph_;
  analysis::Routes routes_;
  bool is_steady_;
};

}  // namespace late_arrival::delta
