// Running SQL text through SPI.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pg/function.hpp"

extern "C" {
#include "utils/queryenvironment.h"
}

namespace late_arrival::pg {

// Gets a row whose values have been extracted.
using RowHandler = std::function<void(TupleTableSlot&)>;

// A row of a result.  Its values live in the memory context that was current for the statement.
class Row {
 public:
  explicit Row(std::vector<Value> values) : values_{std::move(values)} {}

  template <typename T>
  [[nodiscard]] T get(std::size_t column) const {
    return from_value<T>(values_.at(column));
  }
  template <typename T>
  [[nodiscard]] std::optional<T> optional(std::size_t column) const {
    return get<std::optional<T>>(column);
  }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
};

class Result {
 public:
  Result(std::vector<Row> rows, std::int64_t processed)
      : rows_{std::move(rows)}, processed_{processed} {}

  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] Row front() const { return rows_.at(0); }
  [[nodiscard]] std::int64_t processed() const { return processed_; }

  // The first column of the first row.
  template <typename T>
  [[nodiscard]] T scalar() const {
    return rows_.at(0).get<T>(0);
  }
  // The first column of every row.
  template <typename T>
  [[nodiscard]] std::vector<T> column() const {
    std::vector<T> items;
    items.reserve(rows_.size());
    for (const Row& row : rows_) items.push_back(row.get<T>(0));
    return items;
  }

 private:
  std::vector<Row> rows_;
  std::int64_t processed_;
};

struct Column {
  std::string name;
  Oid type;
  int32 typmod = -1;
  Oid collation = InvalidOid;

  bool operator==(const Column&) const = default;
};

TupleDesc describe(const std::vector<Column>& columns);

// Rows in memory that a statement can read like a table, as it reads a trigger's transition table.
// They spill to disk past work_mem.
class NamedRows : public RowWriter {
 public:
  NamedRows(const char* name, const std::vector<Column>& columns);
  NamedRows(const char* name, TupleDesc columns);
  ~NamedRows() noexcept(false);

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] std::int64_t size() const { return tuplestore_tuple_count(store()); }
  void clear() const { call(tuplestore_clear, store()); }
  // Tells the planner to expect that many rows, instead of the real number.
  void set_estimate(std::int64_t rows) { estimate_ = rows; }
  [[nodiscard]] EphemeralNamedRelation as_relation() const;
  // What `on_row` allocates is freed before the next row.
  void for_each(const RowHandler& on_row) const;

 private:
  const char* name_;
  std::optional<std::int64_t> estimate_;
  Cleanup cleanup_;
};

// The rows that a query reads by name.
using RowSets = std::vector<const NamedRows*>;

// Reads the rows of someone else's tuplestore, which may be null.
class StoredRows {
 public:
  StoredRows(Tuplestorestate* store, TupleDesc columns);
  ~StoredRows() noexcept(false);

  // Null after the last.
  [[nodiscard]] TupleTableSlot* next() const;

 private:
  Tuplestorestate* store_;
  TupleTableSlot* slot_;
  int position_ = 0;
  Cleanup cleanup_;
};

// A copy of the text that lasts as long as the backend, so that its plan can be kept.
const char* lasting(const std::string& text);

struct Statement {
  const char* text;
  // If it is null, the statement takes a snapshot as any statement of the transaction would.
  Snapshot snapshot = nullptr;
  // The plan is kept under the address of the text, which must then be a literal or lasting().
  bool keep_plan = false;
  RowSets named_rows = {};
  // One plan serves for all values of the parameters.
  bool is_generic = false;
};

// Runs a statement as the current role.
Result execute(const Statement& statement, std::span<const Value> parameters = {});

// The same for a SELECT, whose rows it hands over one by one.  It needs a snapshot.
void stream(const Statement& statement, std::span<const Value> parameters,
            const RowHandler& on_row);

inline Result execute(const std::string& text) { return execute(Statement{text.c_str()}); }

std::string quoted(const std::string& identifier);
std::string quoted(const std::string& schema, const std::string& name);
std::string quoted_list(const std::vector<std::string>& identifiers);
std::string collation_name(Oid collation);
// A column as CREATE TABLE takes it.
std::string column_definition(const Column& column);

}  // namespace late_arrival::pg
