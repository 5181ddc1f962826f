#include "pg/index_scan.hpp"

extern "C" {
#include "access/htup_details.h"
#include "parser/parse_relation.h"
#include "utils/fmgroids.h"
}

namespace late_arrival::pg {
namespace {

RegProcedure comparison_for(const IndexScan::Bound& bound) {
  // By strategy: <, <=, =, >=, >.
  using Family = std::array<RegProcedure, 5>;
  static constexpr Family kInt4{F_INT4LT, F_INT4LE, F_INT4EQ, F_INT4GE, F_INT4GT};
  static constexpr Family kInt8{F_INT8LT, F_INT8LE, F_INT8EQ, F_INT8GE, F_INT8GT};
  static constexpr Family kDate{F_DATE_LT, F_DATE_LE, F_DATE_EQ, F_DATE_GE, F_DATE_GT};
  if (bound.value.type == DATEOID) return kDate.at(bound.strategy - 1);
  return (bound.value.type == INT8OID ? kInt8 : kInt4).at(bound.strategy - 1);
}

}  // namespace

void refuse_columns(const OpenTable& table) {
  throw Error{ERRCODE_DATA_CORRUPTED,
              fmt::format("table \"{}\" has unexpected columns", table.name())}
      .hint("If the library was just upgraded, run ALTER EXTENSION late_arrival UPDATE.");
}

std::vector<int> positions_of(const OpenTable& table, std::span<const char* const> columns) {
  TupleDesc all = RelationGetDescr(table.get());
  std::vector<int> positions;
  positions.reserve(columns.size());
  for (const char* name : columns) {
    // Nearly always the column is where the list has it.
    int at = static_cast<int>(positions.size());
    if (at >= all->natts || namestrcmp(&TupleDescAttr(all, at)->attname, name) != 0) {
      at = attnameAttNum(table.get(), name, false) - 1;
    }
    if (at < 0) refuse_columns(table);
    positions.push_back(at);
  }
  return positions;
}

IndexScan::IndexScan(Oid table, Oid index, std::span<const char* const> columns, Snapshot snapshot)
    : table_{table, AccessShareLock},
      description_{RelationGetDescr(table_.get())},
      snapshot_{snapshot},
      positions_{positions_of(table_, columns)},
      values_(description_->natts),
      nulls_(description_->natts),
      index_{call(index_open, index, AccessShareLock)} {}

IndexScan::~IndexScan() noexcept(false) {
  cleanup_([&] {
    if (scan_ != nullptr) systable_endscan_ordered(scan_);
    index_close(index_, NoLock);
  });
}

void IndexScan::start(std::initializer_list<Bound> bounds) {
  std::array<ScanKeyData, 4> keys;
  int count = 0;
  for (const Bound& bound : bounds) {
    call(ScanKeyInit, &keys.at(count++), static_cast<AttrNumber>(positions_[bound.column] + 1),
         bound.strategy, comparison_for(bound), bound.value.datum);
  }
  call([&] {
    if (scan_ != nullptr) systable_endscan_ordered(std::exchange(scan_, nullptr));
    scan_ = systable_beginscan_ordered(table_.get(), index_, snapshot_, count, keys.data());
  });
}

bool IndexScan::move(ScanDirection direction) {
  return call([&] {
    CHECK_FOR_INTERRUPTS();
    tuple_ = systable_getnext_ordered(scan_, direction);
    if (tuple_ != nullptr) heap_deform_tuple(tuple_, description_, values_.data(), nulls_.data());
    return tuple_ != nullptr;
  });
}

}  // namespace late_arrival::pg
