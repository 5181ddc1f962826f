#include "core/tolerance.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <numeric>
#include <vector>

namespace late_arrival {
namespace {

using Limits = std::numeric_limits<double>;

bool same(double left, double right) { return nearly_equal(left, right, kDoubleTolerance); }

TEST(Tolerance, IsRelative) {
  for (const double scale : {1e-200, -1.0, 1e200}) {
    EXPECT_TRUE(same(scale, scale * (1 + 1e-10)));
    EXPECT_FALSE(same(scale, scale * (1 + 1e-8)));
    EXPECT_FALSE(same(scale, -scale));
    EXPECT_FALSE(same(scale, 0));
  }
  EXPECT_TRUE(same(0.0, -0.0));
}

TEST(Tolerance, SpecialValuesEqualOnlyThemselves) {
  const std::vector values{Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                           Limits::max(), Limits::lowest()};
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t j = 0; j < values.size(); ++j) {
      EXPECT_EQ(same(values[i], values[j]), i == j) << values[i] << " and " << values[j];
    }
  }
}

template <typename Float>
void expect_order_not_to_matter(double tolerance) {
  std::vector<Float> terms;
  for (int i = 1; i <= 10'000; ++i) terms.push_back(Float{1} / static_cast<Float>(i));
  const Float forwards = std::accumulate(terms.begin(), terms.end(), Float{});
  const Float backwards = std::accumulate(terms.rbegin(), terms.rend(), Float{});
  ASSERT_NE(forwards, backwards);
  EXPECT_TRUE(nearly_equal(forwards, backwards, tolerance));
}

TEST(Tolerance, AbsorbsTheOrderOfASum) {
  expect_order_not_to_matter<double>(kDoubleTolerance);
  expect_order_not_to_matter<float>(kRealTolerance);
}

}  // namespace
}  // namespace late_arrival
