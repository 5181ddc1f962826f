#include "delta/anchors.hpp"

#include <algorithm>

#include "analysis/ties.hpp"
#include "mart/walk.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

const analysis::ScanKey* member_of(const analysis::Slicing& slicing, std::size_t input) {
  const auto member = std::ranges::find(slicing, input, &analysis::ScanKey::scan);
  return member != slicing.end() ? &*member : nullptr;
}

}  // namespace

// What is subtracted from a stored group must be exactly what was once added to it.  So a stored
// layer gets no anchors if it has a subquery whose result can vary over the same rows.
Anchors::Anchors(const Layer& layer)
    : layer_{layer},
      graph_{layer.query()},
      routes_{graph_, find_ends(), analysis::Direction::back},
      is_steady_{!layer.is_stored() || !analysis::has_unsteady_subquery(layer.query())} {}

std::vector<bool> Anchors::find_ends() const {
  std::vector<bool> ends;
  for (const Input& input : layer_.inputs())
    ends.push_back(input.is_linear || !slicings_with(ends.size()).empty());
  return ends;
}

bool Anchors::is_date_of(const analysis::ScanKey& key) const {
  const std::optional<mart::Dating>& dating = layer_.inputs()[key.scan].dating;
  return layer_.is_proved(key.scan) &&
         std::ranges::all_of(pg::own_nodes(key.columns.front()), [&](const Node* node) {
           const Var* column = NODE_AS(Var, node);
           return column == nullptr || column->varattno == dating.value().column;
         });
}

// The slicings that include the input.  None if they slice by the date alone: computing a whole
// date as it is and as it was costs more than rebuilding it.
std::vector<const analysis::Slicing*> Anchors::slicings_with(std::size_t input) const {
  std::vector<const analysis::Slicing*> found;
  bool has_other_key = false;
  for (const analysis::Slicing& slicing : graph_.slicings()) {
    const analysis::ScanKey* member = member_of(slicing, input);
    if (member == nullptr) continue;
    found.push_back(&slicing);
    has_other_key |= !is_date_of(*member);
  }
  if (!has_other_key) found.clear();
  return found;
}

bool Anchors::may_anchor(std::size_t input) const { return is_steady_ && routes_.connects(input); }

// A route may fork and have several ends, as it does into the branches of a UNION ALL.  The results
// for the ends must then add up.  So they must be linear inputs that are never joined to each
// other, or members of the same slicings.
bool Anchors::has_anchor(std::size_t input) const {
  if (!may_anchor(input)) return false;
  const std::vector<std::size_t> ends = routes_.ends_of(input);
  for (std::size_t i = 0; i < ends.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const bool are_linear =
          layer_.inputs()[ends[i]].is_linear && layer_.inputs()[ends[j]].is_linear;
      if (are_linear ? layer_.can_meet(ends[i], ends[j])
                     : slicings_with(ends[i]) != slicings_with(ends[j])) {
        return false;
      }
    }
  }
  return true;
}

LimitsByInput Anchors::limits_for(std::size_t input, const std::vector<mart::ScanSource>& sources,
                                  mart::Budget& budget) const {
  using mart::KeySet;
  const std::vector<std::size_t> ends = routes_.ends_of(input);
  const std::vector<const analysis::Slicing*> slicings = slicings_with(ends.front());
  LimitsByInput limits;
  std::vector<std::vector<std::shared_ptr<KeySet>>> values(slicings.size());
  for (std::size_t i = 0; i < slicings.size(); ++i) {
    for (const analysis::ScanKey& member : *slicings[i]) {
      values[i].push_back(std::make_shared<KeySet>(member.columns, KeySet::Nulls::match));
      limits[member.scan].keys.push_back(values[i].back());
    }
  }

  bool bears_on_any = false;
  mart::walk_back(routes_, sources, input, budget, [&](const mart::Reached& end) {
    if (slicings.empty()) {
      // If two paths reach the same end, we need the rows that have either key.  Limits can only
      // require both, so the dates are rebuilt.
      if (!limits.try_emplace(end.scan, mart::Limits{{end.key}}).second) budget.give_up();
      bears_on_any = true;
      return;
    }
    std::vector<Node*> keys;
    keys.reserve(slicings.size());
    for (const analysis::Slicing* slicing : slicings)
      keys.push_back(member_of(*slicing, end.scan)->columns.front());
    end.select(keys, [&](std::span<const pg::Value> row, const mart::Tags& /*tags*/) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        for (const auto& of_member : values[i]) of_member->add(row.subspan(i, 1));
      }
      bears_on_any = true;
    });
  });
  if (!bears_on_any) return {};

  const auto none = std::make_shared<KeySet>(std::vector<Node*>{}, KeySet::Nulls::match);
  for (const std::size_t end : ends) limits.try_emplace(end, mart::Limits{{none}});
  for (const auto& [scan, own] : limits) {
    if (std::ranges::any_of(own.keys, &KeySet::is_overfull)) budget.give_up();
  }
  return limits;
}

}  // namespace late_arrival::delta
