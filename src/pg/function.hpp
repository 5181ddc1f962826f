// Functions that SQL calls: their arguments and their results.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/date_set.hpp"
#include "pg/datum.hpp"

extern "C" {
#include "funcapi.h"
}

// Defines the C symbol late_arrival_<name>.  The body that follows takes `pg::Call& call`, returns
// a Datum, and runs inside the inward gate.
#define SQL_FUNCTION(name)                                  \
  static Datum name##_body(::late_arrival::pg::Call& call); \
  extern "C" {                                              \
  PG_FUNCTION_INFO_V1(late_arrival_##name);                 \
  Datum late_arrival_##name(PG_FUNCTION_ARGS) {             \
    return ::late_arrival::pg::enter([&] {                  \
      ::late_arrival::pg::Call call{fcinfo};                \
      return name##_body(call);                             \
    });                                                     \
  }                                                         \
  }                                                         \
  static Datum name##_body([[maybe_unused]] ::late_arrival::pg::Call& call)

namespace late_arrival::pg {

inline constexpr Datum kVoid = 0;

// Appends rows to a tuplestore.
class RowWriter {
 public:
  RowWriter(Tuplestorestate* store, TupleDesc columns) : store_{store}, columns_{columns} {}

  void add_row(std::span<const Value> values) const;

  template <typename... Values>
  void add(const Values&... values) const {
    add_row(std::array{to_value(values)...});
  }

  [[nodiscard]] Tuplestorestate* store() const { return store_; }
  [[nodiscard]] TupleDesc columns() const { return columns_; }

 private:
  Tuplestorestate* store_;
  TupleDesc columns_;
};

class Call {
 public:
  explicit Call(FunctionCallInfo info) : info_{info} {}

  template <typename T>
  [[nodiscard]] std::optional<T> optional(int position) const {
    return from_value<std::optional<T>>(argument(position));
  }

  template <typename T>
  [[nodiscard]] T required(int position) const {
    if (argument(position).is_null) refuse_null(position);
    return from_value<T>(argument(position));
  }

  // Like required(), for an argument that version 0.1.0 lacked.  A user's function may still be
  // bound to the old declaration, which passes fewer arguments; then the result is `otherwise`.
  template <typename T>
  [[nodiscard]] T added(int position, T otherwise) const {
    return position < info_->nargs ? required<T>(position) : otherwise;
  }

  // The range between the date arguments at those two positions.  Both ends are included, and a
  // NULL one is open.  Fails if the range is empty.
  [[nodiscard]] DayRange days(int from, int to) const;
  // An array of names, none of which may be NULL.
  [[nodiscard]] std::optional<std::vector<std::string>> names(int position) const;
  // The table that an argument such as NULL::sales stands for.
  [[nodiscard]] Oid table_of_row_type(int position) const;

  template <typename T>
  Datum result(const T& value) {
    const Value result = to_value(value);
    info_->isnull = result.is_null;
    return result.datum;
  }

  // Begins the result of a set-returning function, which then returns kVoid.
  RowWriter rows();

  [[nodiscard]] FunctionCallInfo info() const { return info_; }

 private:
  // An older version of the extension may have declared the function without the argument.
  [[nodiscard]] Value argument(int position) const {
    if (position >= info_->nargs) return {};
    return {InvalidOid, info_->args[position].value, info_->args[position].isnull};
  }
  [[nodiscard]] std::string argument_name(int position) const;
  [[noreturn]] void refuse_null(int position) const;

  FunctionCallInfo info_;
};

// Refuses a function that writes on a standby or in a read-only transaction.
void require_writable(const char* function);

}  // namespace late_arrival::pg
