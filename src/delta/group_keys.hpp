// Tells groups apart, and gives each its place among the stored ones.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "delta/subtotal_plan.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::delta {

// The position of a group in the store: its day in the high 32 bits, and a hash of its keys in the
// low 32.  Undated groups go under kOpenStart.  Groups with equal keys have the same place.
// Different groups share one only if their hashes collide.
using Place = std::int64_t;

constexpr Place place_on(BusinessDate date, std::uint32_t hash) {
  return std::int64_t{number_of(date.value_or(kOpenStart))} * (std::int64_t{1} << 32) + hash;
}
constexpr BusinessDate date_at(Place place) {
  const Day day{static_cast<std::int32_t>(place >> 32)};
  return is_finite(day) ? BusinessDate{day} : std::nullopt;
}
constexpr std::uint32_t hash_at(Place place) { return static_cast<std::uint32_t>(place); }
constexpr Place end_of_day(Place place) { return place | UINT32_MAX; }

class GroupKeys {
 public:
  // `date` is the key whose day the groups are stored under, if there is one.
  GroupKeys(const SubtotalPlan& plan, std::optional<int> date, DateEncoding encoding,
            pg::TimeZone zone);

  [[nodiscard]] BusinessDate date_of(const pg::RowValues& group) const;
  [[nodiscard]] std::int64_t hash_of(const pg::RowValues& group) const;
  [[nodiscard]] Place place_of(const pg::RowValues& group) const {
    return place_on(date_of(group), static_cast<std::uint32_t>(hash_of(group)));
  }
  [[nodiscard]] bool are_equal(const pg::RowValues& left, const pg::RowValues& right) const;

  // What hash_of() gives, as an expression over the keys.
  [[nodiscard]] Node* hash_expression(const std::vector<Node*>& keys) const;

 private:
  struct Key {
    FmgrInfo* equal;
    FmgrInfo* hash;
    Oid collation;
  };

  std::vector<Key> keys_;
  int hashed_count_;
  std::optional<int> date_;
  pg::DateType date_type_ = pg::DateType::date;
  mutable pg::TimeZone zone_;
};

}  // namespace late_arrival::delta
