// A histogram of lags: how many writes arrived 0, 1, 2, ... days after their business date.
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

// The horizon that would have covered that share of the writes.  Nothing if the history is too
// short to tell: if the oldest date is under a week old, or if there are under 100 writes and the
// share would not leave out even one of them.
std::optional<std::int64_t> suggest_horizon(const Lags& lags, double coverage,
                                            std::int64_t oldest_age);

}  // namespace late_arrival::inline core
