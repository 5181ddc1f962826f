// What a backend has worked out about tables, until the server says that they have changed.
#pragma once

#include <memory>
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
  TableCache() { call(CacheRegisterRelcacheCallback, forget, PointerGetDatum(this)); }
  TableCache(const TableCache&) = delete;
  TableCache& operator=(const TableCache&) = delete;

  [[nodiscard]] std::shared_ptr<const T> find(Oid table) const {
    const auto known = entries_.find(table);
    return known != entries_.end() ? known->second : nullptr;
  }

  std::shared_ptr<const T> keep(Oid table, T value) {
    return entries_[table] = std::make_shared<const T>(std::move(value));
  }

 private:
  static void forget(Datum self, Oid table) {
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
