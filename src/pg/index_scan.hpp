// Reads one of the extension's own tables through an index, without the cost of a statement.
//
//   IndexScan scan{table, index, {"mart_id", "layout"}, snapshot};
//   scan.start({{0, BTEqualStrategyNumber, to_value(mart)}});
//   while (scan.next()) use(scan.get<std::string>(1));
//
// Privileges do not apply.
#pragma once

#include <boost/container/small_vector.hpp>
#include <initializer_list>
#include <span>

#include "pg/table.hpp"

extern "C" {
#include "access/genam.h"
#include "access/stratnum.h"
}

namespace late_arrival::pg {

class IndexScan {
 public:
  // Compares a column with an integer or a date.  `column` is a position in the constructor's
  // `columns`.  List a scan's bounds in the order of the index's columns.
  struct Bound {
    int column;
    StrategyNumber strategy;
    Value value;
  };

  IndexScan(Oid table, Oid index, std::span<const char* const> columns, Snapshot snapshot);
  ~IndexScan() noexcept(false);

  void start(std::initializer_list<Bound> bounds);
  // Moves to the next row in the index's order.  Its values last until the following call.
  bool next() { return move(ForwardScanDirection); }
  // The same from the other end.
  bool previous() { return move(BackwardScanDirection); }
  // Starts, and moves to the first row if there is one.
  bool find(std::initializer_list<Bound> bounds) {
    start(bounds);
    return next();
  }

  template <typename T>
  [[nodiscard]] T get(int column) const {
    const int at = positions_[column];
    return from_value<T>({TupleDescAttr(description_, at)->atttypid, values_[at], nulls_[at]});
  }
  [[nodiscard]] const HeapTupleData& tuple() const { return *tuple_; }

 private:
  bool move(ScanDirection direction);

  OpenTable table_;
  TupleDesc description_;
  Snapshot snapshot_;
  std::vector<int> positions_;
  boost::container::small_vector<Datum, 24> values_;
  boost::container::small_vector<bool, 24> nulls_;
  Relation index_;
  SysScanDesc scan_ = nullptr;
  HeapTuple tuple_ = nullptr;
  Cleanup cleanup_;
};

// Where those columns are in the table's rows, from 0.  Fails if it lacks one.
std::vector<int> positions_of(const OpenTable& table, std::span<const char* const> columns);
// Raises the error for an internal table whose columns are not those of this version.
[[noreturn]] void refuse_columns(const OpenTable& table);

}  // namespace late_arrival::pg
