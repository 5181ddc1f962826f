// The indexes by which a run finds the rows that go with a change, and which of them are missing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delta/anchors.hpp"
#include "delta/layers.hpp"

namespace late_arrival::delta {

class NeededIndexes {
 public:
  // For applying the changes to one input of a layer.
  void add_for_change(const Layer& layer, const Anchors& anchors, std::size_t input);
  // For computing some of a part's groups again.
  void add_for_groups(const Part& part, const analysis::KeyGraph& graph);
  // For rebuilding some dates.
  void add_for_dates(const std::vector<mart::Leaf>& leaves);

  // CREATE INDEX for the missing one whose table is the largest.
  [[nodiscard]] std::optional<std::string> most_missed() const;

 private:
  void add(const analysis::KeyGraph& graph, const analysis::ScanKey& key);
  void add(Oid table, std::vector<Node*> columns);

  std::vector<std::pair<Oid, std::vector<Node*>>> missing_;
};

}  // namespace late_arrival::delta
