#include "analysis/grouping.hpp"

#include <algorithm>

#include "pg/nodes.hpp"

extern "C" {
#include "parser/parse_agg.h"
}

namespace late_arrival::analysis {
namespace {

// The outermost link that is one of the keys.
SortGroupClause* key_in_chain(Query* query, const List* keys, const std::vector<Link>& chain) {
  for (const Link& link : chain) {
    for (auto* key : pg::items_of<SortGroupClause>(keys)) {
      if (pg::same_node(pg::key_expression(query, key), link.expression)) return key;
    }
  }
  return nullptr;
}

}  // namespace

bool is_null_in_subtotals(Query* query, Node* expression, const pg::TimeZone& zone) {
  if (query->groupingSets == NIL) return false;
  const SortGroupClause* key = key_in_chain(query, query->groupClause, chain_of(expression, zone));
  if (key == nullptr) return true;
  const List* sets = pg::call(expand_grouping_sets, query->groupingSets, false, -1);
  return !std::ranges::all_of(pg::items_of<List>(sets), [&](const List* set) {
    return list_member_int(set, static_cast<int>(key->tleSortGroupRef));
  });
}

bool is_distinct_on(Query* query, const std::vector<Link>& chain, const pg::TimeZone& zone) {
  SortGroupClause* key = key_in_chain(query, query->distinctClause, chain);
  return key != nullptr && !is_null_in_subtotals(query, pg::key_expression(query, key), zone);
}

}  // namespace late_arrival::analysis
