#include "delta/group_search.hpp"

#include <algorithm>

#include "analysis/key_flow.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

constexpr std::size_t kMaxPlaces = 200'000;

// For each of the set's columns, the index of the group key that it is, if any.
std::vector<std::optional<int>> keys_in(const mart::KeySet& set, const Part& part) {
  std::vector<std::optional<int>> keys;
  for (Node* column : set.columns()) {
    // A cast is looked through only if it keeps equality as it is.  A text key that is compared as
    // citext equals values that have another hash.
    const Var* key =
        NODE_AS(Var, analysis::is_loose(column) ? column : pg::without_relabelling(column));
    const bool is_key = key != nullptr && key->varattno <= part.subtotals.key_count();
    keys.push_back(is_key ? std::optional{key->varattno - 1} : std::nullopt);
  }
  return keys;
}

// The cross product of the partly filled keys in `groups` and the rows of `values`.
std::vector<pg::RowValues> combined(const std::vector<pg::RowValues>& groups,
                                    const std::vector<pg::RowValues>& values,
                                    const std::vector<std::optional<int>>& keys) {
  std::vector<pg::RowValues> all;
  for (pg::RowValues group : groups) {
    for (const pg::RowValues& row : values) {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if (const std::optional<int> key = keys[i]) group[*key] = row[i];
      }
      all.push_back(group);
    }
  }
  return all;
}

}  // namespace

GroupSearch search_for(const mart::Limits& limits, const Part& part, const GroupKeys& keys) {
  GroupSearch search{limits.days};
  const std::vector<pg::RowValues> blank{pg::RowValues(part.subtotals.key_count())};
  std::vector<pg::RowValues> groups = blank;
  std::set<int> listed;
  for (const auto& set : limits.keys) {
    if (set->empty()) return {};
    const std::vector<std::optional<int>> own = keys_in(*set, part);
    const std::vector<pg::RowValues> values = set->values();
    if (part.date && std::ranges::count(own, part.date) > 0) {
      DateSet days;
      for (const pg::RowValues& group : combined(blank, values, own)) days.add(keys.date_of(group));
      search.days = search.days.intersection(days);
    }
    if (groups.size() * values.size() > kMaxPlaces) continue;
    groups = combined(groups, values, own);
    for (const std::optional<int> key : own) {
      if (key) listed.insert(*key);
    }
  }

  if (std::ssize(listed) < part.subtotals.key_count()) return search;
  search.places.emplace();
  for (const pg::RowValues& group : groups) {
    if (search.days.contains(keys.date_of(group))) search.places->insert(keys.place_of(group));
  }
  return search;
}

}  // namespace late_arrival::delta
