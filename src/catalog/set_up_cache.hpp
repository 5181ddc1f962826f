// What a backend has read from the tables that say how things are set up.
//
// A small run reads a dozen such rows, which costs as much as the rest of its fixed work.  So the
// results are kept until the server says that a schema has changed, or the definition of one of the
// extension's tables, or that of a table whose OID is in a result or a parameter.  A trigger on
// each set-up table says the same when one of its rows changes.  Whoever changes them holds the
// locks of the marts concerned, and the news goes out before those locks are released.
#pragma once

#include <cstdint>

#include "catalog/store.hpp"

namespace late_arrival::catalog::store {

// Like run(), for a SELECT that has one id or OID as its parameter, or none.  It may read only
// pg_class, pg_namespace, and tables that have the trigger "set_up_changed".
pg::Result read_set_up(Literal sql, std::optional<pg::Value> parameter = std::nullopt);

template <typename Id>
pg::Result read_set_up(Literal sql, Id id) {
  return read_set_up(sql, std::optional{pg::to_value(id)});
}

}  // namespace late_arrival::catalog::store
