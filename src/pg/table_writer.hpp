// Writes rows of one of the extension's own tables without the cost of a statement.
//
//   TableWriter table{oid, {"mart_id", "business_date"}};
//   table.add(mart, date);
//
// Other columns get their defaults, so a later version may add some.  Indexes and constraints apply
// as they do to an INSERT.  Privileges and triggers do not.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <initializer_list>
#include <span>

#include "pg/table.hpp"

extern "C" {
#include "nodes/execnodes.h"
}

namespace late_arrival::pg {

class TableWriter {
 public:
  TableWriter(Oid table, std::span<const char* const> columns);
  TableWriter(Oid table, std::initializer_list<const char*> columns)
      : TableWriter{table, std::span{columns.begin(), columns.size()}} {}
  ~TableWriter() noexcept(false);

  template <typename... Values>
  void add(const Values&... values) {
    write(std::array{to_value(values)...}, nullptr);
  }
  void add_row(std::span<const Value> values) { write(values, nullptr); }

  // replace() and remove() fail on a concurrent update, so use them only on a row that no other
  // transaction can be changing.
  template <typename... Values>
  void replace(ItemPointerData address, const Values&... values) {
    write(std::array{to_value(values)...}, &address);
  }
  void remove(ItemPointerData address);

 private:
  [[nodiscard]] bool has_additions() const;
  void start_executor();
  void write(std::span<const Value> values, ItemPointer replaced);

  OpenTable table_;
  // The position of each named column in the table's rows, from 0.
  std::vector<int> positions_;
  boost::container::small_vector<Datum, 24> values_;
  boost::container::small_vector<bool, 24> nulls_;
  ResultRelInfo* target_;
  // These three are set only if has_additions().  Any other table is written as a system catalog
  // is, without an executor.
  std::vector<std::pair<int, ExprState*>> defaults_;
  EState* executor_ = nullptr;
  TupleTableSlot* slot_ = nullptr;
  Cleanup cleanup_;
};

}  // namespace late_arrival::pg
