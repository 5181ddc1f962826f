#include "analysis/key_joins.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "analysis/linearity.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::analysis {
namespace {

using Purpose = KeyFlow::Purpose;

// What the level groups, partitions or removes duplicates by.
std::vector<Node*> own_keys_of(Query* level) {
  std::vector<Node*> keys;
  if (level->setOperations != nullptr) {
    for (const TargetEntry* output : pg::outputs_of(level))
      keys.push_back(pg::as_node(output->expr));
    return keys;
  }
  List* clauses = level->groupClause != NIL ? level->groupClause : level->distinctClause;
  if (level->windowClause != NIL)
    clauses = linitial_node(WindowClause, level->windowClause)->partitionClause;
  for (auto* clause : pg::items_of<SortGroupClause>(clauses))
    keys.push_back(pg::key_expression(level, clause));
  return keys;
}

}  // namespace

KeyGraph::KeyGraph(Query* query) : scans_{inputs_of(query)} {
  add_joins({query, nullptr});
  add_slicings({query, nullptr});
}

void KeyGraph::add_joins(const Nesting& level) {
  pg::call(check_stack_depth);
  Query* query = level.query;
  Node* from = pg::as_node(query->jointree);
  const std::size_t first_of_level = joins_.size();
  for (const auto& [equality, filtered] : key_equalities(query)) {
    KeyFlow looked_up{scans_, Purpose::filter};
    KeyFlow referring{scans_, Purpose::values};
    if (looked_up.follow(level, filtered, equality.other) &&
        referring.follow(level, from, equality.known)) {
      add_join(looked_up, referring, first_of_level, looked_up.is_hidden());
    }
  }
  for (const Membership& test : key_memberships(query)) {
    KeyFlow looked_up{scans_, Purpose::filter};
    KeyFlow referring{scans_, Purpose::values};
    if (looked_up.follow_result({test.subquery, &level}, test.member) &&
        referring.follow(level, from, test.known)) {
      add_join(looked_up, referring, first_of_level, true);
    }
  }
  for (Query* subquery : pg::subqueries_of(query)) add_joins({subquery, &level});
}

// Two equalities of one level between the same scans are one join, on a key of two columns.
void KeyGraph::add_join(const KeyFlow& looked_up, const KeyFlow& referring,
                        std::size_t first_of_level, bool is_hidden) {
  const std::vector<ScanKey>& sources = referring.found();
  for (const ScanKey& key : looked_up.found()) {
    if (sources.empty() || std::ranges::count(sources, key.scan, &ScanKey::scan) > 0) continue;
    const auto is_alike = [&](const KeyJoin& known) {
      return known.looked_up.scan == key.scan &&
             std::ranges::equal(known.referring, sources, {}, &ScanKey::scan, &ScanKey::scan);
    };
    const auto like = std::ranges::find_if(
        joins_.begin() + static_cast<std::ptrdiff_t>(first_of_level), joins_.end(), is_alike);
    if (like == joins_.end() || referring.has_choice()) {
      joins_.push_back({key, sources, is_hidden});
      continue;
    }
    like->looked_up.columns.push_back(key.columns.front());
    like->is_hidden |= is_hidden;
    for (std::size_t i = 0; i < sources.size(); ++i)
      like->referring[i].columns.push_back(sources[i].columns.front());
  }
}

// The query is linear in this level, so whatever slices one of the level's entries also slices the
// query.
void KeyGraph::add_slicings(const Nesting& level) {
  pg::call(check_stack_depth);
  for (const auto& sides : keys_of_full_joins(level.query)) {
    KeyFlow flow{scans_, Purpose::exact_filter};
    if (flow.follow_sides(level, sides)) slicings_.push_back(flow.found());
  }
  for (const RangeTblEntry* entry : kept_entries(level.query)) {
    if (entry->rtekind != RTE_SUBQUERY) continue;
    const Nesting inner{entry->subquery, &level};
    if (treats_rows_apart(inner.query)) {
      add_slicings(inner);
      continue;
    }
    for (Node* key : own_keys_of(inner.query)) {
      KeyFlow flow{scans_, Purpose::exact_filter};
      if (are_comparable_keys(pg::type_of(key), pg::type_of(key)) && flow.follow_result(inner, key))
        slicings_.push_back(flow.found());
    }
  }
}

}  // namespace late_arrival::analysis
