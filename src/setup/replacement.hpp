// A table or view that is rebuilt beside the old one, and swapped in under its name, as dbt does:
//
//   CREATE TABLE customers_new AS ...;
//   ALTER TABLE customers RENAME TO customers_old;
//   ALTER TABLE customers_new RENAME TO customers;
//   DROP TABLE customers_old CASCADE;
//
// A rename alone is followed.  The new table takes over at its first set-up call, or else just
// before the old one is dropped.  Both are there at that moment, so they can be compared.
#pragma once

#include <optional>

#include "catalog/sources.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::setup {

// Takes our triggers off a table whose history has passed to another.  Gives the source that it
// was, if it is still there and its marks cover every change to it.
std::optional<catalog::Source> retire_predecessor(TableId id,
                                                  const catalog::tables::Predecessor& predecessor);

// Binds the marts of a source to its new table, which has the triggers by now, and marks the rows
// that differ from those of `before`.  Without that, it marks them all.
void take_over_readers(TableId id, const catalog::tables::Predecessor& predecessor,
                       const std::optional<catalog::Source>& before);

// Before a relation is dropped, hands its marts to whatever has replaced it.
void hand_over(Oid dropped);

}  // namespace late_arrival::setup
