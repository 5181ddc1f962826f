// A cache of values by table, private to one backend.  An entry is dropped when the server
// invalidates the table's relcache entry, as it does after any DDL on the table.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "pg/error.hpp"

extern "C" {
#include "utils/inval.h"
}

namespace late_arrival::pg {

// It must have static storage, since the server keeps its address.
template <typename T>
class TableCache {
 public:
  TableCache() { call(CacheRegisterRelcacheCallback, at_invalidation, PointerGetDatum(this)); }
  TableCache(const TableCache&) = delete;
  TableCache& operator=(const TableCache&) = delete;

  // Null if the table has changed since it was loaded.
  [[nodiscard]] std::shared_ptr<const T> find(Oid table) const {
    const auto known = entries_.find(table);
    return known != entries_.end() ? known->second : nullptr;
  }

  // Gives the cached value, or else calls `load`, which gives an optional T.
  //
  // A load may read the old configuration, then wait for a lock, and receive the lock holder's
  // invalidation only then.  To notice that, we insert an empty entry before loading.  If an
  // invalidation has erased it by the end, the load is repeated.
  template <typename Load>
  std::shared_ptr<const T> get(Oid table, const Load& load) {
    if (std::shared_ptr<const T> known = find(table)) return known;
    while (true) {
      check_for_interrupts();
      entries_.try_emplace(table);
      std::optional<T> loaded = load(table);
      if (!entries_.contains(table)) continue;
      return entries_[table] = loaded ? std::make_shared<const T>(*std::move(loaded)) : nullptr;
    }
  }

  void forget(Oid table) { entries_.erase(table); }

 private:
  static void at_invalidation(Datum self, Oid table) {
    auto& entries = reinterpret_cast<TableCache*>(DatumGetPointer(self))->entries_;
    if (OidIsValid(table)) {
      entries.erase(table);
    } else {
      entries.clear();
    }
  }

  std::unordered_map<Oid, std::shared_ptr<const T>> entries_;
};

}  // namespace late_arrival::pg
