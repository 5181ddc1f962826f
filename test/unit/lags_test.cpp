#include "core/lags.hpp"

#include <gtest/gtest.h>

namespace late_arrival {
namespace {

Lags lags_of(std::initializer_list<std::pair<int, int>> counts) {
  Lags lags;
  for (const auto& [lag, writes] : counts) lags.add(lag, writes);
  return lags;
}

TEST(Lags, CoverAShareByNearestRank) {
  const Lags lags = lags_of({{-3, 7}, {2, 92}, {40, 1}});
  EXPECT_EQ(lags.covering(0.07), 0);
  EXPECT_EQ(lags.covering(0.071), 2);
  EXPECT_EQ(lags.covering(0.99), 2);
  EXPECT_EQ(lags.covering(1), 40);
  EXPECT_FALSE(Lags{}.covering(0.5));
}

TEST(Lags, SuggestNoHorizonFromTooFewWrites) {
  EXPECT_FALSE(suggest_horizon(lags_of({{1, 99}}), 0.99, 30));
  EXPECT_EQ(suggest_horizon(lags_of({{1, 100}}), 0.99, 30), 1);
  EXPECT_FALSE(suggest_horizon(lags_of({{1, 9}}), 0.9, 30));
  EXPECT_EQ(suggest_horizon(lags_of({{1, 10}}), 0.9, 30), 1);
}

TEST(Lags, SuggestNoHorizonInTheFirstWeek) {
  EXPECT_FALSE(suggest_horizon(lags_of({{1, 5000}}), 0.99, 6));
  EXPECT_EQ(suggest_horizon(lags_of({{1, 5000}}), 0.99, 7), 1);
}

}  // namespace
}  // namespace late_arrival
