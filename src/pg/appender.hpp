// Appends rows to one of the extension's own tables without the cost of a statement.
//
// It maintains indexes and nothing else: no privilege, default, constraint or trigger applies.
#pragma once

#include <array>
#include <span>

#include "pg/table.hpp"

namespace late_arrival::pg {

class Appender {
 public:
  // The table's indexes must be plain: not unique, not partial, and on columns alone.
  explicit Appender(Oid table);
  ~Appender() noexcept(false);

  template <typename... Values>
  void add(const Values&... values) {
    add_row(std::array{to_value(values)...});
  }

 private:
  void add_row(std::span<const Value> values);

  OpenTable table_;
  TupleTableSlot* slot_;
  List* indexes_ = NIL;  // each index, then its IndexInfo
  Cleanup cleanup_;
};

}  // namespace late_arrival::pg
