#include "core/lags.hpp"

#include <algorithm>

namespace late_arrival::inline core {
namespace {

constexpr std::int64_t kEnoughWrites = 100;
constexpr std::int64_t kLeastAge = 7;
// 0.07 * 100 is slightly above 7 as a double.  Without this factor it would ask for 8 writes.
constexpr double kSlack = 1 - 1e-14;

}  // namespace

void Lags::add(std::int64_t lag, std::int64_t writes) {
  if (writes <= 0) return;
  counts_[std::max<std::int64_t>(lag, 0)] += writes;
  total_ += writes;
}

std::optional<std::int64_t> Lags::covering(double share) const {
  const double wanted = share * static_cast<double>(total_) * kSlack;
  std::int64_t covered = 0;
  for (const auto& [lag, writes] : counts_) {
    covered += writes;
    if (static_cast<double>(covered) >= wanted) return lag;
  }
  return std::nullopt;
}

std::optional<std::int64_t> suggest_horizon(const Lags& lags, double coverage,
                                            std::int64_t oldest_age) {
  const double left_out = (1 - coverage) * static_cast<double>(lags.total());
  if (oldest_age < kLeastAge || (lags.total() < kEnoughWrites && left_out < kSlack)) {
    return std::nullopt;
  }
  return lags.covering(coverage);
}

}  // namespace late_arrival::inline core
