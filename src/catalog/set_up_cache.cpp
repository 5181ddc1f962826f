#include "catalog/set_up_cache.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <map>
#include <set>

#include "pg/memory.hpp"
#include "pg/trigger.hpp"

extern "C" {
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace late_arrival::catalog::store {
namespace {

// The invalidations since the cache was last checked.  A callback may not read the catalogs, so it
// only notes them.
boost::container::static_vector<Oid, 64> changed_tables;
bool is_outdated = false;

void note_changed_table(Datum /*argument*/, Oid table) {
  if (!OidIsValid(table) || changed_tables.size() == changed_tables.capacity()) {
    is_outdated = true;
  } else if (std::ranges::count(changed_tables, table) == 0) {
    changed_tables.push_back(table);
  }
}

// An invalidation matters if it is for one of our tables, or for one that the cache names.  Looking
// a table up may deliver more invalidations, so the list can grow during the loop.
void check_changed_tables(const std::set<Oid>& named) {
  for (std::size_t i = 0; i < changed_tables.size() && !is_outdated; ++i) {
    const Oid table = changed_tables[i];
    if (named.contains(table) || pg::call(get_rel_namespace, table) == schema()) is_outdated = true;
  }
  changed_tables.clear();
}

// Adds the OIDs in the result to `named`.  Gives false if one is NULL, meaning that no table was
// found.  Such a result cannot be cached, since any table could take the name.
bool add_tables_in(const pg::Result& result, std::set<Oid>& named) {
  for (const pg::Row& row : result) {
    for (const pg::Value value : row.values()) {
      if (value.type != OIDOID) continue;
      if (value.is_null) return false;
      named.insert(DatumGetObjectId(value.datum));
    }
  }
  return true;
}

// A copy in the current memory context.  Values are detoasted, because their TOAST rows may be
// vacuumed away while they are cached.
pg::Result copy_of(const pg::Result& result) {
  std::vector<pg::Row> rows;
  for (const pg::Row& row : result) {
    std::vector<pg::Value> values = row.values();
    for (pg::Value& value : values) {
      if (!value.is_null && pg::call(get_typlen, value.type) == -1) {
        value.datum = pg::call([&] { return PointerGetDatum(PG_DETOAST_DATUM_COPY(value.datum)); });
      } else {
        value = pg::copy_of(value);
      }
    }
    rows.emplace_back(std::move(values));
  }
  return {std::move(rows), result.processed()};
}

MemoryContext start_caching() {
  return pg::call([] {
    CacheRegisterRelcacheCallback(note_changed_table, 0);
    CacheRegisterSyscacheCallback(
        NAMESPACEOID, [](Datum, auto, uint32) { is_outdated = true; }, 0);
    return AllocSetContextCreate(TopMemoryContext, "late_arrival set-up", ALLOCSET_SMALL_SIZES);
  });
}

}  // namespace

pg::Result read_set_up(Literal sql, std::optional<pg::Value> parameter) {
  static MemoryContext memory = start_caching();
  static std::map<std::pair<const char*, Datum>, pg::Result> results;
  static std::set<Oid> named;
  pg::call([] {
    CommandCounterIncrement();
    AcceptInvalidationMessages();
  });
  check_changed_tables(named);
  if (std::exchange(is_outdated, false)) {
    results.clear();
    named.clear();
    MemoryContextReset(memory);
  }

  const std::pair key{sql.text, parameter ? parameter->datum : 0};
  if (const auto known = results.find(key); known != results.end()) return copy_of(known->second);
  pg::Result result = parameter ? run(sql, *parameter) : run(sql);
  // Version 0.1.0 had no triggers that would outdate the cache.
  if (!awaits_update() && add_tables_in(result, named)) {
    if (parameter && parameter->type == OIDOID) named.insert(DatumGetObjectId(parameter->datum));
    const pg::ContextSwitch lasting{memory};
    results.emplace(key, copy_of(result));
  }
  return result;
}

SQL_FUNCTION(set_up_changed) {
  pg::call(CacheInvalidateRelcache, pg::trigger_data(call).tg_relation);
  return pg::kVoid;
}

}  // namespace late_arrival::catalog::store
