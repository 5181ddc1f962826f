// src/catalog reads and writes the extension's configuration and progress, which live in tables of
// the schema late_arrival_internal.  Each file owns one or a few of those tables, and presents
// their rows as C++ values.
//
// Say a user calls reconcile('orders_daily').  tables::id_of() turns the table's OID into our own
// id, 7, and marts::find() gives the query and grain of mart 7.  The run takes that id's lock with
// locks::acquire(), and ends with consumers::acknowledge().  Underneath are calls such as:
//
//   store::run("SELECT failures FROM consumer WHERE consumer_id = $1", mart).scalar<int32_t>()
//
// This file runs those statements, for every directory.  They run as the extension's owner, with
// the internal schema on the search path.  So they must never evaluate a value of a user's type,
// whose functions would run with the owner's privileges.
//
// The other files:
//
//   installation, settings, locks      the installed version, the settings, advisory locks
//   set_up_cache                       a cache of the configuration, for each backend
//   tables, owners, models             our ids for tables, their owners, and dbt's tables
//   sources, date_encodings,           what track() was told, and by whom
//     write_intervals, trackers
//   marts, policy, approvers,          what create_mart() was told, and what is final
//     given_queries
//   bindings, stand_ins                what a mart's query refers to while tables are replaced
//   copy_requests                      the columns that marts want copied from changed rows
//   consumers, claimants, watermarks,  how far each reader of a source has got
//     mart_days
//   schedule, attempts                 what the workers have to do, and have begun
//   dimensions, members                dimensions, links and placeholders
//   feeds, loads                       feeds, and the versions of the keys that they loaded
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

  // Asks for one generic plan that is kept.  Planning costs more than running most of these
  // statements, and the best plan does not depend on the ids that are their parameters.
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
// Scans a table's rows for one mart on some dates, leaving out the undated ones.  The index and
// `columns` must both begin with the mart's id and the date.
void for_each_on(TableId mart, const DateSet& dates, const char* table, const char* index,
                 std::span<const char* const> columns, const pg::HeldSnapshot& snapshot,
                 const std::function<void(const pg::IndexScan&)>& on_row);

// Runs DDL as the extension's owner.  Our event triggers ignore it: they ask in_own_ddl().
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
