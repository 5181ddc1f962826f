// How many writes came with each lag.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace late_arrival::inline core {

class Lags {
 public:
  // A write ahead of its date counts as lag 0.
  void add(std::int64_t lag, std::int64_t writes);

  [[nodiscard]] const std::map<std::int64_t, std::int64_t>& counts() const { return counts_; }
  [[nodiscard]] std::int64_t total() const { return total_; }
  // The shortest lag within which this share of the writes came.  Nothing if there are none.
  [[nodiscard]] std::optional<std::int64_t> covering(double share) const;

 private:
  std::map<std::int64_t, std::int64_t> counts_;
  std::int64_t total_ = 0;
};

// The same, unless the writes are too few to show so rare a lag, or the oldest date too young to
// have had one.
std::optional<std::int64_t> suggest_horizon(const Lags& lags, double coverage,
                                            std::int64_t oldest_age);

}  // namespace late_arrival::inline core
