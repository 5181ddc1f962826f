// Proves that a query treats each row of one of its inputs on its own.
//
// In "sales JOIN stores WHERE amount > 0", each sale gives some rows whatever other sales there
// are. Such a query Q is linear in sales:
//
//   Q(sales + added - removed) = Q(sales) + Q(added) - Q(removed)
//
// So running it over the changed rows alone says what they did.  That holds through filters, inner
// joins, the kept side of an outer join and UNION ALL.  It does not hold through an aggregate, a
// window, DISTINCT, LIMIT or a subquery expression.
#pragma once

#include <vector>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Whether each output row comes of its own input rows alone.  Set operations are not looked at.
bool is_row_by_row(const Query& query);
// Whether a tree of set operations has none but UNION ALL.
bool is_union_all(Node* operation);
// Whether both hold for the level.
bool treats_rows_apart(const Query* level);
// The entries whose rows the level passes on, never replacing them with NULLs.
std::vector<RangeTblEntry*> kept_entries(Query* level);

// Whether the rows that the query's FROM and WHERE give are linear in the entry, which may be in a
// subquery.  What the query's own level then does with those rows is left aside.
bool is_linear_in(Query* query, const RangeTblEntry* entry);

// Whether the other entry is in another branch of a UNION ALL that the query is linear in, so that
// their rows never meet.
bool are_in_separate_branches(Query* query, const RangeTblEntry* entry, const RangeTblEntry* other);

// Empties the branches of such a UNION ALL that do not lead to the entry.
void keep_branches_with(Query* query, const RangeTblEntry* entry);

}  // namespace late_arrival::analysis
