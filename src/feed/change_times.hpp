// Tells capture when each of a pull's updates and deletes was made at the origin.
//
// A sale of 12 March that was voided on 20 March is 8 days late, whenever it is pulled.  Capture
// cannot see that in the target: the deleted row has only the time of its last update, if any.  One
// statement writes changes of many different times, in an order that the planner chooses.  So
// capture looks each row's time up here, by its key.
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

  // Records the time of one change; `values` begins with its key.  A change with no time, or with a
  // time in the future, counts as made at the time of the pull.
  void add(std::span<const pg::Value> values, NullableDatum modified);
  // Calls `write`, during which capture uses the recorded times.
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
