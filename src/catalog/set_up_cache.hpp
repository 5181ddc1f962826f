// Each backend's cache of queries on the configuration tables.
//
// A small run reads about a dozen rows of configuration, which would cost as much as all its other
// fixed work.  So results are cached, and the whole cache is emptied when the server sends an
// invalidation for:
//
// - any schema;
// - one of the extension's tables.  The trigger "set_up_changed" on each configuration table sends
//   one whenever the table's rows change;
// - a table whose OID is in a cached result or parameter.
//
// A run cannot miss a change.  Whoever changes the configuration holds the locks of the marts
// concerned, and the server sends invalidations before it releases locks.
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
