#include "analysis/key_routes.hpp"

#include <algorithm>

#include "pg/nodes.hpp"
#include "pg/statistics.hpp"

namespace late_arrival::analysis {
namespace {

// How many rows of a scan are read for one value of the key, at a guess.
double rows_read_for(const KeyGraph& graph, const ScanKey& key) {
  constexpr double kGuessForGroups = 10;
  constexpr double kValuesPerScan = 100;
  const Oid table = graph.scans()[key.scan].table;
  if (!OidIsValid(table)) return kGuessForGroups;
  const double all = pg::estimated_rows(table);
  double rows = all;
  for (Node* column : key.columns) rows /= pg::estimated_values(table, column);
  return std::max({1.0, rows, is_indexed(table, key) ? 0 : all / kValuesPerScan});
}

}  // namespace

// Dijkstra's search, in which a join can be taken once all its referring scans are connected.
Routes::Routes(const KeyGraph& graph, const std::vector<bool>& is_end, Direction direction) {
  for (const bool is_one : is_end) steps_.push_back({is_one, nullptr, 1});
  std::vector<double> fan_out;
  for (const KeyJoin& join : graph.joins()) {
    double rows = 0;
    for (const ScanKey& key : join.referring)
      rows += rows_read_for(graph, direction == Direction::back ? key : join.looked_up);
    fan_out.push_back(rows);
  }

  for (;;) {
    pg::check_for_interrupts();
    Step best;
    for (std::size_t i = 0; i < fan_out.size(); ++i) {
      const KeyJoin& join = graph.joins()[i];
      if (connects(join.looked_up.scan)) continue;
      Step step{true, &join, 0};
      for (const ScanKey& key : join.referring) {
        step.is_connected &= connects(key.scan);
        step.rows = std::max(step.rows, 1 + fan_out[i] * steps_[key.scan].rows);
      }
      if (step.is_connected && (!best.is_connected || step.rows < best.rows)) best = step;
    }
    if (!best.is_connected) return;
    steps_[best.join->looked_up.scan] = best;
  }
}

std::vector<std::size_t> Routes::ends_of(std::size_t scan) const {
  std::vector<std::size_t> scans{scan};
  for (std::size_t i = 0; i < scans.size(); ++i) {
    const KeyJoin* join = join_of(scans[i]);
    if (join == nullptr) continue;
    for (const ScanKey& key : join->referring) {
      if (std::ranges::count(scans, key.scan) == 0) scans.push_back(key.scan);
    }
  }
  std::erase_if(scans, [&](std::size_t it) { return !connects(it) || join_of(it) != nullptr; });
  return scans;
}

bool is_indexed(Oid table, const ScanKey& key) {
  return std::ranges::any_of(key.columns,
                             [&](Node* column) { return pg::has_index_on(table, column); });
}

}  // namespace late_arrival::analysis
