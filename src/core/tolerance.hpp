// When two floating-point figures count as the same.
#pragma once

#include <algorithm>
#include <cmath>

namespace late_arrival::inline core {

// Relative tolerances.  Summing in another order stays within them unless the terms cancel.
inline constexpr double kDoubleTolerance = 1e-9;
inline constexpr double kRealTolerance = 1e-4;

inline bool nearly_equal(double left, double right, double tolerance) {
  if (std::isnan(left) || std::isnan(right)) return std::isnan(left) && std::isnan(right);
  if (std::isinf(left) || std::isinf(right)) return left == right;
  return std::abs(left - right) <= tolerance * std::max(std::abs(left), std::abs(right));
}

}  // namespace late_arrival::inline core
