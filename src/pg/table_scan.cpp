#include "pg/table_scan.hpp"

namespace late_arrival::pg {

TableScan::TableScan(Relation table)
    : row_{call(table_slot_create, table, nullptr)},
      scan_{call(table_beginscan, table, snapshot_.get(), 0, nullptr)} {}

TableScan::~TableScan() noexcept(false) {
  cleanup_(table_endscan, scan_);
  cleanup_(ExecDropSingleTupleTableSlot, row_);
}

// A scan that is asked again after its end starts over.
TupleTableSlot* TableScan::next() {
  has_ended_ = has_ended_ || !call(table_scan_getnextslot, scan_, ForwardScanDirection, row_);
  return has_ended_ ? nullptr : row_;
}

}  // namespace late_arrival::pg
