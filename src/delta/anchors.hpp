// For an input that a layer is not linear in: the few rows of the layer that its changes bear on.
//
// In "orders LEFT JOIN refunds", a new refund both adds a row and takes one away.  But the layer is
// linear in orders, and only the refund's order is affected.  So the layer is run over that order
// twice, with the refunds as they are and as they were, and the difference is the change.  Orders
// are the anchor.  Where nothing is linear, as under DISTINCT ON, a slicing serves as one.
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

  // Whether the input has an anchor.  The first says whether it might, which does not depend on
  // the tables' statistics.
  [[nodiscard]] bool may_anchor(std::size_t input) const;
  [[nodiscard]] bool has_anchor(std::size_t input) const;

  // The rows of the anchor that the input's changes bear on.  None if they bear on nothing.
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
