#include "mart/reach.hpp"

#include "mart/walk.hpp"

namespace late_arrival::mart {
namespace {

std::vector<bool> which_are_dated(const std::vector<std::optional<Dating>>& datings) {
  std::vector<bool> dated;
  dated.reserve(datings.size());
  for (const std::optional<Dating>& dating : datings) dated.push_back(dating.has_value());
  return dated;
}

}  // namespace

Reach::Reach(const analysis::KeyGraph& graph, std::vector<std::optional<Dating>> datings,
             pg::TimeZone zone)
    : datings_{std::move(datings)},
      routes_{graph, which_are_dated(datings_), analysis::Direction::back},
      zone_{zone} {}

std::map<int, DateSet> Reach::dates_of(std::size_t scan, const std::vector<ScanSource>& sources,
                                       Budget& budget) const {
  std::map<int, DateSet> dates;
  walk_back(routes_, sources, scan, budget, [&](const Reached& end) {
    const Dating& dating = datings_[end.scan].value();
    std::map<int, DateSet> days;
    end.select({dating.expression()}, [&](std::span<const pg::Value> values, const Tags& tags) {
      const BusinessDate day = dating.day_of(values[0], zone_);
      for (const int tag : tags) {
        if (DateSet& known = days[tag]; !known.contains(day)) known.add(day);
      }
    });
    for (const auto& [tag, own] : days) dates[tag].add(dating.map.image(own));
  });
  return dates;
}

std::vector<std::optional<Dating>> datings_of(const std::vector<Leaf>& leaves) {
  std::vector<std::optional<Dating>> datings;
  datings.reserve(leaves.size());
  for (const Leaf& leaf : leaves) datings.push_back(leaf.dating);
  return datings;
}

}  // namespace late_arrival::mart
