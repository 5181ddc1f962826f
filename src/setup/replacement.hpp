// Follows a table or view that is rebuilt beside the old one and swapped in under its name, as dbt
// does:
//
//   CREATE TABLE customers_new AS ...;
//   ALTER TABLE customers RENAME TO customers_old;
//   ALTER TABLE customers_new RENAME TO customers;
//   DROP TABLE customers_old CASCADE;
//
// After the renames, marts still read the old table, as a view would.  The new table (the
// successor) takes over from the old one (the predecessor) at its first set-up call, or else just
// before the old one is dropped.  Both tables exist at that moment, so they can be compared, and
// the marts need to process only the rows that differ.
#pragma once

#include <optional>

#include "catalog/sources.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::setup {

// Removes our triggers from a table whose history has passed to another.  Returns the old source if
// it can be compared with the new one: the table still exists, and its triggers missed no write.
std::optional<catalog::Source> retire_predecessor(TableId id,
                                                  const catalog::tables::Predecessor& predecessor);

// Binds the marts of a source to its new table, which must already have its triggers.  Marks the
// rows in which it differs from `before`, or all dates if there is no `before`.
void take_over_readers(TableId id, const catalog::tables::Predecessor& predecessor,
                       const std::optional<catalog::Source>& before);

// Call it before a relation is dropped.  It moves the relation's marts to its successor, if any.
void hand_over(Oid dropped);

}  // namespace late_arrival::setup
