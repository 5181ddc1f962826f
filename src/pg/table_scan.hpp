// Reads the rows of one table, without its partitions, as of the latest snapshot.  Privileges and
// row security do not apply.
#pragma once

#include "pg/session.hpp"

extern "C" {
#include "access/tableam.h"
}

namespace late_arrival::pg {

class TableScan {
 public:
  explicit TableScan(Relation table);
  ~TableScan() noexcept(false);

  // Valid until the next call.  Null after the last.
  TupleTableSlot* next();

 private:
  HeldSnapshot snapshot_ = HeldSnapshot::latest();
  TupleTableSlot* row_;
  TableScanDesc scan_;
  bool has_ended_ = false;
  Cleanup cleanup_;
};

}  // namespace late_arrival::pg
