// What a backend has worked out about tables, until the server says that they have changed.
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

  // Calls `load`, which gives an optional T, unless the table is known.
  //
  // A load that waits for a lock learns only then that the holder has changed the table, when it
  // may have read the old configuration already.  So an empty entry stands in during the load.  If
  // that has been forgotten by the end, the load is repeated.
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
