#include "catalog/set_up_cache.hpp"

#include <map>

#include "pg/memory.hpp"
#include "pg/trigger.hpp"

extern "C" {
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace late_arrival::catalog::store {
namespace {

bool is_outdated = false;

// In the current memory context.  No value stays out of line, where it might be vacuumed away.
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
    CacheRegisterRelcacheCallback([](Datum, Oid) { is_outdated = true; }, 0);
    CacheRegisterSyscacheCallback(
        NAMESPACEOID, [](Datum, auto, uint32) { is_outdated = true; }, 0);
    return AllocSetContextCreate(TopMemoryContext, "late_arrival set-up", ALLOCSET_SMALL_SIZES);
  });
}

}  // namespace

pg::Result read_set_up(Literal sql, std::optional<pg::Value> parameter) {
  static MemoryContext memory = start_caching();
  static std::map<std::pair<const char*, Datum>, pg::Result> results;
  pg::call([] {
    CommandCounterIncrement();
    AcceptInvalidationMessages();
  });
  if (std::exchange(is_outdated, false)) {
    results.clear();
    MemoryContextReset(memory);
  }

  const std::pair key{sql.text, parameter ? parameter->datum : 0};
  if (const auto known = results.find(key); known != results.end()) return copy_of(known->second);
  pg::Result result = parameter ? run(sql, *parameter) : run(sql);
  // Version 0.1.0 had no triggers that would outdate the cache.
  if (!is_outdated && !awaits_update()) {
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
