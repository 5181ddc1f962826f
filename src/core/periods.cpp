#include "core/periods.hpp"

namespace late_arrival::inline core {
namespace {

constexpr std::size_t kMostPeriods = 72;

// Stops as soon as there are too many.
std::vector<Day> consecutive(Bucket bucket, Day first, Day last) {
  std::vector<Day> starts;
  for (Day start = first_of(bucket, first); start <= last && starts.size() <= kMostPeriods;
       start = last_of(bucket, start) + 1) {
    starts.push_back(start);
  }
  return starts;
}

std::vector<Day> occupied(Bucket bucket, std::span<const Day> days) {
  std::vector<Day> starts;
  for (const Day day : days) {
    const Day start = first_of(bucket, day);
    if (starts.empty() || starts.back() != start) starts.push_back(start);
  }
  return starts;
}

}  // namespace

Periods::Periods(std::span<const Day> days) {
  if (days.empty()) return;
  for (const Bucket bucket : {Bucket::day, Bucket::week, Bucket::month, Bucket::quarter}) {
    bucket_ = bucket;
    starts_ = consecutive(bucket, days.front(), days.back());
    if (starts_.size() <= kMostPeriods) return;
  }
  // One mistyped year must not squeeze all the other days into a single bar.
  skips_empty_ = true;
  for (const Bucket bucket : {Bucket::month, Bucket::quarter, Bucket::year}) {
    bucket_ = bucket;
    starts_ = occupied(bucket, days);
    if (starts_.size() <= kMostPeriods) return;
  }
}

std::size_t Periods::index_of(Day day) const {
  return std::upper_bound(starts_.begin(), starts_.end(), day) - starts_.begin() - 1;
}

}  // namespace late_arrival::inline core
