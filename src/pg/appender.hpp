// Appends rows to one of the extension's own tables without the cost of a statement.
//
//   Appender table{oid, {"mart_id", "business_date"}};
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

class Appender {
 public:
  Appender(Oid table, std::initializer_list<const char*> columns);
  ~Appender() noexcept(false);

  template <typename... Values>
  void add(const Values&... values) {
    add_row(std::array{to_value(values)...});
  }

 private:
  void prepare_defaults();
  void add_row(std::span<const Value> values);

  OpenTable table_;
  // Of the named columns in the table's rows, from 0.
  boost::container::small_vector<int, 16> positions_;
  std::vector<std::pair<int, ExprState*>> defaults_;
  EState* executor_ = nullptr;
  ResultRelInfo* target_ = nullptr;
  TupleTableSlot* slot_ = nullptr;
  Cleanup cleanup_;
};

}  // namespace late_arrival::pg
