#include "dimension/replication.hpp"

#include <algorithm>

#include "dimension/written_row.hpp"

extern "C" {
#include "access/sysattr.h"
#include "catalog/pg_subscription_rel.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
}

namespace late_arrival::dimension {

bool is_applying_rows() {
  return IsLogicalWorker() && MyLogicalRepWorker->relstate != SUBREL_STATE_DATASYNC;
}

bool replaces_placeholder(const Table& table, TupleTableSlot* row) {
  if (!IsLogicalWorker()) return false;
  return is_true(row, table.inferred) ||
         std::ranges::any_of(table.columns, [&](const Column& column) {
           return table.survives_filling(column) && identifies_replicated_rows(table, column);
         });
}

// The identity is an index that was named for it, else the primary key, else the whole row.
bool identifies_replicated_rows(const Table& table, const Column& column) {
  if (!IsLogicalWorker()) return false;
  const pg::OpenTable open{table.oid, NoLock};
  for (const auto index : {INDEX_ATTR_BITMAP_IDENTITY_KEY, INDEX_ATTR_BITMAP_PRIMARY_KEY}) {
    if (const Bitmapset* key = pg::call(RelationGetIndexAttrBitmap, open.get(), index))
      return bms_is_member(column.number - FirstLowInvalidHeapAttributeNumber, key);
  }
  return true;
}

SQL_FUNCTION(is_replicating) { return call.result(is_applying_rows()); }

}  // namespace late_arrival::dimension
