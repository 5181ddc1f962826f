#include "catalog/store.hpp"

#include "core/scoped_value.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "utils/syscache.h"
}

namespace late_arrival::catalog::store {
namespace {

bool own_ddl = false;

}  // namespace

pg::Result execute(const pg::Statement& statement, std::span<const pg::Value> parameters) {
  const pg::AsRole as_owner{owner()};
  return pg::execute(statement, parameters);
}

pg::IndexScan scan(const char* table, const char* index, std::span<const char* const> columns,
                   const pg::HeldSnapshot& snapshot) {
  return {relation(table), relation(index), columns, snapshot.get()};
}

void for_each_on(TableId mart, const DateSet& dates, const char* table, const char* index,
                 std::span<const char* const> columns, const pg::HeldSnapshot& snapshot,
                 const std::function<void(const pg::IndexScan&)>& on_row) {
  if (dates.ranges().empty()) return;
  pg::IndexScan row = scan(table, index, columns, snapshot);
  for (const DayRange range : dates.ranges()) {
    row.start({{0, BTEqualStrategyNumber, pg::to_value(mart)},
               {1, BTGreaterEqualStrategyNumber, pg::to_value(range.first)},
               {1, BTLessEqualStrategyNumber, pg::to_value(range.last)}});
    while (row.next()) on_row(row);
  }
}

void run_ddl(const std::string& sql) {
  const ScopedValue unfollowed{own_ddl, true};
  store::execute({sql.c_str()}, {});
}

void run_user_ddl(const std::string& sql) {
  const ScopedValue unfollowed{own_ddl, true};
  pg::execute(sql);
}

bool in_own_ddl() { return own_ddl; }

Oid schema() { return pg::call(get_namespace_oid, pg::kInternalSchema, false); }

Oid owner() {
  return pg::call([] {
    HeapTuple tuple = SearchSysCache1(NAMESPACENAME, CStringGetDatum(pg::kInternalSchema));
    if (tuple == nullptr) elog(ERROR, "schema %s is missing", pg::kInternalSchema);
    const Oid role = reinterpret_cast<Form_pg_namespace>(GETSTRUCT(tuple))->nspowner;
    ReleaseSysCache(tuple);
    return role;
  });
}

Oid relation(const char* name) { return pg::call(get_relname_relid, name, schema()); }

bool awaits_update() { return !OidIsValid(relation("change_log")); }

}  // namespace late_arrival::catalog::store
