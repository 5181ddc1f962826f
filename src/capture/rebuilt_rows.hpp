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

// `columns` are column numbers in the source's new table, which must already have our triggers.
// Both tables must be locked against writes.  If they have their rows in very different orders,
// many rows must be kept until their match turns up.  `max_unmatched` is then called, and says how
// many are worth keeping.
//
// Returns false if the caller must mark the whole source instead: those columns have other numbers
// or types in the old table, too many rows differ, or the transaction's snapshot may not see them
// all.
bool mark_rebuilt_rows(const catalog::Source& source, Oid replaced,
                       const std::set<AttrNumber>& columns,
                       const std::function<std::int64_t()>& max_unmatched);

}  // namespace late_arrival::capture
