#include "core/arrival.hpp"

#include <algorithm>
#include <map>

namespace late_arrival::inline core {

double Balance::value() const {
  if (const bool has_cancelled = std::abs(sum_) < largest_; !has_cancelled)
    return static_cast<double>(sum_);
  const long double fourteenth_digit = std::pow(10.0L, std::floor(std::log10(largest_)) - 13);
  return static_cast<double>(std::round(sum_ / fourteenth_digit) * fourteenth_digit);
}

std::vector<Arrival> history_by(Day as_of, std::span<const Arrival> arrivals) {
  struct Life {
    Balance total;
    Arrival latest{{}, kOpenStart, 0};
  };
  std::map<Day, Life> dates;
  std::vector<Arrival> known;
  for (const Arrival& arrival : arrivals) {
    if (arrival.arrived > as_of) continue;
    known.push_back(arrival);
    Life& life = dates[arrival.date];
    life.total.add(arrival.amount);
    if (arrival.amount != 0 && arrival.arrived > life.latest.arrived) life.latest = arrival;
  }

  Day last_purged = kOpenStart;
  Day last_of_empty_run = kOpenStart;
  std::int64_t emptied = 0;
  std::int64_t kept = 0;
  for (const auto& [date, life] : dates) {
    const double total = life.total.value();
    if (total == 0) {
      if (life.latest.amount != 0 && ++emptied >= std::max<std::int64_t>(kept * 9, 3))
        last_of_empty_run = date;
      continue;
    }
    ++kept;
    if (last_of_empty_run != kOpenStart)
      last_purged = total * life.latest.amount < 0 ? date : last_of_empty_run;
    last_of_empty_run = kOpenStart;
  }
  std::erase_if(known, [&](const Arrival& arrival) { return arrival.date <= last_purged; });
  return known;
}

}  // namespace late_arrival::inline core
