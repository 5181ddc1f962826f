// Copies of the rows in which a rebuilt table differs from the one that it replaces, so that marts
// take them as a delta.
//
// If dbt rebuilds a table of 10,000 customers and one has moved, this leaves one mark: the row as
// it was, removed, and as it is, added.  A column that no mart reads, such as the time of the
// build, makes no difference.
#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "catalog/sources.hpp"

namespace late_arrival::capture {

// `columns` are numbers in the source's table, which must have the triggers by now.  Both tables
// must be locked against writes.  `max_unmatched` is asked how many rows are worth keeping until
// their match comes, if the tables have theirs in very different orders.
//
// Gives false if the whole source is still to be marked: the tables have those columns in other
// places or types, too many rows differ, or the transaction may not see them all.
bool mark_rebuilt_rows(const catalog::Source& source, Oid replaced,
                       const std::set<AttrNumber>& columns,
                       const std::function<std::int64_t()>& max_unmatched);

}  // namespace late_arrival::capture
