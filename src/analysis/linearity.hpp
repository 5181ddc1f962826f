// Proves that a query treats each row of one of its inputs on its own.
//
// In "sales JOIN stores WHERE amount > 0", each sale gives the same rows whatever other sales there
// are.  Such a query Q is "linear" in sales:
//
//   Q(sales + added - removed) = Q(sales) + Q(added) - Q(removed)
//
// So running it over the changed rows alone shows how the result changed.  That holds through
// filters, inner joins, the preserved side of an outer join and UNION ALL.  It does not hold
// through an aggregate, a window, DISTINCT, LIMIT or a subquery expression.
#pragma once

#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Whether the level has no grouping, window, DISTINCT, LIMIT or OFFSET.  It ignores set operations.
bool is_row_by_row(const Query& query);
// Whether a tree of set operations has none but UNION ALL.
bool is_union_all(Node* operation);
// Whether the level satisfies both is_row_by_row() and is_union_all().
bool treats_rows_apart(const Query* level);
// The level's entries, apart from those on the optional side of an outer join.
std::vector<RangeTblEntry*> kept_entries(Query* level);

// Whether the rows that the query's FROM and WHERE give are linear in the entry, which may be in a
// subquery.  It ignores what the top level then does with those rows, such as grouping them.
bool is_linear_in(Query* query, const RangeTblEntry* entry);

// Whether the two entries are in different branches of a UNION ALL that the query is linear in.  If
// so, their rows are never joined to each other.
bool are_in_separate_branches(Query* query, const RangeTblEntry* entry, const RangeTblEntry* other);

// In each such UNION ALL above the entry, replaces the other branches with queries that give no
// rows.
void keep_branches_with(Query* query, const RangeTblEntry* entry);

}  // namespace late_arrival::analysis
