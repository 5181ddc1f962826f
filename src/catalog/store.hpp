// Statements on the extension's own tables.
//
// They run as the extension's owner with the internal schema on the search path, so they must
// never evaluate a value of a user's type.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "core/date_set.hpp"
#include "core/ids.hpp"
#include "pg/index_scan.hpp"
#include "pg/session.hpp"
#include "pg/sql.hpp"

namespace late_arrival::catalog::store {

// Statement text that is known to be a literal, so that its plan can be kept.
struct Literal {
  consteval Literal(const char* literal) : text{literal} {}  // NOLINT(*-explicit-*)

  // Planning costs more than running most of them, and ids say nothing about which plan is best.
  [[nodiscard]] pg::Statement at(const pg::HeldSnapshot& snapshot,
                                 const pg::RowSets& rows = {}) const {
    return {text, snapshot.get(), true, rows, true};
  }

  const char* text;
};

Oid owner();
pg::Result execute(const pg::Statement& statement, std::span<const pg::Value> parameters);

template <typename... Values>
pg::Result run_at(const pg::HeldSnapshot& snapshot, Literal sql, const Values&... values) {
  const std::array<pg::Value, sizeof...(Values)> parameters{pg::to_value(values)...};
  return store::execute(sql.at(snapshot), parameters);
}

// Sees everything committed, as a system catalog would, whatever the isolation level.
template <typename... Values>
pg::Result run(Literal sql, const Values&... values) {
  return run_at(pg::HeldSnapshot::latest(), sql, values...);
}

// Like run(), for a statement that reads `rows` by their name.
template <typename... Values>
pg::Result run_over(const pg::RowSets& rows, Literal sql, const Values&... values) {
  const std::array<pg::Value, sizeof...(Values)> parameters{pg::to_value(values)...};
  return store::execute(sql.at(pg::HeldSnapshot::latest(), rows), parameters);
}

template <typename... Values>
pg::Result run_over(const pg::NamedRows& rows, Literal sql, const Values&... values) {
  return run_over(pg::RowSets{&rows}, sql, values...);
}

// For a SELECT that may give many rows.
template <typename... Values>
void stream(const pg::HeldSnapshot& snapshot, Literal sql, const pg::RowHandler& on_row,
            const Values&... values) {
  const std::array<pg::Value, sizeof...(Values)> parameters{pg::to_value(values)...};
  const pg::AsRole as_owner{owner()};
  pg::stream(sql.at(snapshot), parameters, on_row);
}

// For the look-ups that every run makes, where a statement would cost more than the look-up.
pg::IndexScan scan(const char* table, const char* index, std::span<const char* const> columns,
                   const pg::HeldSnapshot& snapshot);
// The same for a mart's rows on some dates.  The index and `columns` both begin with the mart and
// the date.
void for_each_on(TableId mart, const DateSet& dates, const char* table, const char* index,
                 std::span<const char* const> columns, const pg::HeldSnapshot& snapshot,
                 const std::function<void(const pg::IndexScan&)>& on_row);

// Runs DDL that our event triggers need not follow.
void run_ddl(const std::string& sql);
// The same, as the current role.
void run_user_ddl(const std::string& sql);
bool in_own_ddl();

Oid schema();
// A table, view or sequence of the internal schema.
Oid relation(const char* name);
// Whether the tables and triggers are still those of version 0.1.0.  The library is replaced
// before ALTER EXTENSION UPDATE runs, and writes go on in between.
bool awaits_update();

}  // namespace late_arrival::catalog::store
