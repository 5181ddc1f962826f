#include "catalog/copy_requests.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace late_arrival::catalog::copy_requests {
namespace {

// Writers cache the columns to copy until the table's relcache entry is invalidated.  So invalidate
// it, for the table and each of its partitions.
void tell_writers(TableId id) {
  const Oid root = tables::oid_of(id);
  if (!OidIsValid(root)) return;
  for (const Oid table : pg::oids_of(pg::call(find_all_inheritors, root, NoLock, nullptr))) {
    pg::call([&] {
      HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
      if (entry == nullptr) return;
      CacheInvalidateRelcacheByTuple(entry);
      ReleaseSysCache(entry);
    });
  }
}

}  // namespace

void add(Request& request, TableId table, const std::vector<pg::TableColumn>& columns) {
  Columns& numbers = request[table];
  for (const pg::TableColumn& column : columns) {
    if (std::ranges::count(numbers, column.number) == 0) numbers.push_back(column.number);
  }
  std::ranges::sort(numbers);
}

std::optional<Columns> of_table(TableId table) {
  if (store::awaits_update()) return std::nullopt;
  const pg::Result rows = store::run(R"(
      SELECT ARRAY(SELECT DISTINCT unnest(columns) FROM copy_request WHERE table_id = $1 ORDER BY 1)
      WHERE EXISTS (SELECT FROM copy_request WHERE table_id = $1))",
                                     table);
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<Columns>()};
}

bool is_wanted_as_evidence(TableId table) {
  return !store::awaits_update() &&
         !store::run("SELECT FROM copy_request WHERE table_id = $1 AND is_evidence LIMIT 1", table)
              .empty();
}

void save(TableId mart, Use use, const Request& request) {
  const bool is_evidence = use == Use::evidence;
  Request before;
  for (const pg::Row& row : store::run(
           "SELECT table_id, columns FROM copy_request WHERE mart_id = $1 AND is_evidence = $2",
           mart, is_evidence)) {
    before[row.get<TableId>(0)] = row.get<Columns>(1);
  }
  if (before == request) return;

  store::run("DELETE FROM copy_request WHERE mart_id = $1 AND is_evidence = $2", mart, is_evidence);
  for (const auto& [table, columns] : request) {
    store::run(
        "INSERT INTO copy_request (table_id, mart_id, is_evidence, columns) VALUES ($1, $2, $3, "
        "$4)",
        table, mart, is_evidence, columns);
    before.try_emplace(table);
  }
  for (const auto& [table, columns] : before) tell_writers(table);
}

}  // namespace late_arrival::catalog::copy_requests
