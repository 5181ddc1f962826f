#include "mart/named_columns.hpp"

#include <algorithm>

#include "analysis/lineage.hpp"
#include "analysis/needed_columns.hpp"
#include "mart/definition.hpp"
#include "mart/plan.hpp"
#include "pg/form.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::mart {
namespace {

// No cast between two such types changes a value without an error.
bool are_of_one_kind(Oid one, Oid other) {
  const auto is_text = [](Oid type) { return type == TEXTOID || type == VARCHAROID; };
  return one == other || (is_text(one) && is_text(other)) ||
         (pg::is_integer(one) && pg::is_integer(other));
}

}  // namespace

std::vector<pg::Column> columns_named_by(const Query* definition) {
  Query* query = pg::copy_of(definition);
  analysis::inline_ctes(query, kMaxInlinedScans);
  analysis::NeededColumns needed = analysis::needed_columns(query);
  std::vector<pg::Column> columns;
  for (const RangeTblEntry* entry : definition::relations_in(query)) {
    const std::set<AttrNumber>& numbers = needed[entry];
    for (const pg::TableColumn& column : pg::OpenTable{entry->relid, AccessShareLock}.columns()) {
      if (numbers.contains(column.number) || numbers.contains(InvalidAttrNumber))
        columns.push_back({column.name, column.type});
    }
  }
  std::ranges::stable_sort(columns, {}, &pg::Column::name);
  return columns;
}

// Columns of one name are in the order of their tables in the query.
std::optional<std::string> first_retyped(const std::vector<pg::Column>& now,
                                         const std::vector<pg::Column>& before) {
  auto earlier = before.begin();
  for (const pg::Column& column : now) {
    const auto same = std::ranges::find(earlier, before.end(), column.name, &pg::Column::name);
    if (same == before.end()) continue;
    if (!are_of_one_kind(column.type, same->type)) return column.name;
    earlier = same + 1;
  }
  return std::nullopt;
}

}  // namespace late_arrival::mart
