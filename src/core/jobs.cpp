#include "core/jobs.hpp"

#include <algorithm>

namespace late_arrival::inline core {

Duration back_off(Mishap mishap, std::int32_t earlier_failures, Duration time_spent) {
  constexpr std::int32_t kMostDoublings = 12;
  const std::int32_t doublings = std::min(earlier_failures, kMostDoublings);
  const Duration wait =
      mishap == Mishap::error ? kSecond << doublings : 10 * kSecond << 2 * doublings;
  return std::min(std::max(wait, time_spent), kSecond << kMostDoublings);
}

}  // namespace late_arrival::inline core
