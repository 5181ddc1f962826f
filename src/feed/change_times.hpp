// When each of a pull's updates and voids was made, for capture to classify them by.
//
// A sale of 12 March that was voided on 20 March is 8 days late, whenever it is pulled.  The target
// cannot tell capture so: a deleted row has the time of its last update, if it has one at all.  One
// statement writes rows of many times, in an order of the planner's, so capture asks by key.
#pragma once

#include <boost/container/flat_map.hpp>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "catalog/sources.hpp"
#include "feed/mapping.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace late_arrival::feed {

class ChangeTimes {
 public:
  // The zone and the type are those of the origin's modification times.
  ChangeTimes(const Mapping& mapping, const std::string& time_zone, pg::DateType type);

  // The values begin with the key.  A change with no time, or one in the future, arrives now.
  void add(std::span<const pg::Value> values, NullableDatum modified);
  void stated_during(const std::function<void()>& write);

 private:
  // Only a hash of the key is kept, so that a million changes take 16 MB whatever their keys.
  using Entry = std::pair<std::uint64_t, pg::Instant>;

  [[nodiscard]] std::uint64_t hash_of(std::span<const pg::Value> values) const;
  std::optional<pg::Instant> time_of(Oid table, TupleTableSlot& row);

  std::span<const LoadedColumn> key_;
  std::vector<TypeCacheEntry*> key_types_;
  // Nothing if the target is not tracked.
  std::optional<catalog::Source> source_;
  pg::DateType type_;
  pg::TimeZone zone_;
  pg::Instant now_ = pg::clock_now();
  std::vector<Entry> entries_;
  // Each partition numbers its columns in its own way.
  boost::container::flat_map<Oid, std::vector<pg::TableColumn>> key_in_table_;
};

}  // namespace late_arrival::feed
