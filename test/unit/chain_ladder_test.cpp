#include "core/chain_ladder.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <stdexcept>

namespace late_arrival {
namespace {

using Increments = std::vector<std::vector<double>>;

// Row i is date i, and its column k is what came with lag k.
std::vector<Arrival> arrivals_of(const Increments& rows) {
  std::vector<Arrival> arrivals;
  for (int date = 0; date < std::ssize(rows); ++date) {
    for (int lag = 0; lag < std::ssize(rows[date]); ++lag) {
      if (rows[date][lag] != 0) arrivals.push_back({Day{date}, Day{date + lag}, rows[date][lag]});
    }
  }
  return arrivals;
}

std::vector<Estimate> estimate(const Increments& rows, int as_of) {
  return chain_ladder(arrivals_of(rows), {Day{as_of}, 2});
}

// The factors are (80 + 160) / (50 + 70) = 2 and 100 / 80 = 1.25.
const Increments kSmall{{50, 30, 20}, {70, 90}, {10}};

TEST(ChainLadder, ListsTheEmptyDatesOfASourceThatHasGoneQuiet) {
  const auto empty_dates = [](const std::vector<Day>& dates, Day as_of) {
    std::vector<Arrival> arrivals;
    arrivals.reserve(dates.size());
    for (const Day date : dates) arrivals.push_back({date, date, 1});
    std::vector<Day> empty;
    for (const Estimate& listed : chain_ladder(arrivals, {as_of})) {
      if (listed.so_far == 0 && !listed.expected) empty.push_back(listed.date);
    }
    return empty;
  };
  EXPECT_EQ(empty_dates({Day{0}, Day{1}, Day{2}}, Day{5}), (std::vector{Day{3}, Day{4}}));
  EXPECT_EQ(empty_dates({Day{0}, Day{7}, Day{14}}, Day{30}), (std::vector{Day{21}, Day{28}}));
  // The first days of the months of 2000.
  EXPECT_EQ(empty_dates({Day{0}, Day{31}, Day{60}}, Day{125}), (std::vector{Day{91}, Day{121}}));
  EXPECT_TRUE(empty_dates({Day{0}, Day{1}, Day{2}}, Day{3}).empty());
  EXPECT_TRUE(empty_dates({Day{0}, Day{1}, Day{2}}, Day{500}).empty());
}

TEST(ChainLadder, WeighsDatesByVolume) {
  const std::vector<Estimate> estimates = estimate(kSmall, 2);
  ASSERT_EQ(estimates.size(), 3U);
  EXPECT_EQ(estimates[0].expected, 100);
  EXPECT_EQ(estimates[1].so_far, 160);
  EXPECT_DOUBLE_EQ(estimates[1].expected.value(), 200);
  EXPECT_DOUBLE_EQ(estimates[2].expected.value(), 25);
  EXPECT_DOUBLE_EQ(estimates[2].fraction.value(), 0.4);
}

TEST(ChainLadder, IgnoresWhatCameAfterAsOf) {
  const std::vector<Estimate> estimates = estimate({{50, 30, 20, 9}, {70, 90, 9}, {10, 9}, {9}}, 2);
  ASSERT_EQ(estimates.size(), 3U);
  EXPECT_DOUBLE_EQ(estimates[2].expected.value(), 25);
}

TEST(ChainLadder, GivesNoEstimateFromTooFewDates) {
  EXPECT_TRUE(estimate({}, 5).empty());
  const std::vector<Estimate> estimates = estimate({{50, 1}, {70}}, 30);
  ASSERT_EQ(estimates.size(), 30U);  // The 28 dates after them are empty.
  EXPECT_EQ(estimates[0].so_far, 51);
  EXPECT_FALSE(estimates[0].expected || estimates[1].fraction);
}

TEST(ChainLadder, GivesNoEstimateWhileTheOldestDateGrowsFast) {
  const std::vector<Estimate> estimates = estimate({{50, 30, 25}, {70, 90}, {10}}, 2);
  ASSERT_FALSE(estimates.empty());
  for (const Estimate& date : estimates) EXPECT_FALSE(date.fraction);
}

TEST(ChainLadder, CannotScaleUpAnAgeAtWhichNothingEverCame) {
  const std::vector<Estimate> estimates = estimate({{0, 10, 1}, {0, 10}, {3}}, 2);
  EXPECT_DOUBLE_EQ(estimates[1].expected.value(), 11);
  EXPECT_EQ(estimates[2].fraction, 0);
  EXPECT_FALSE(estimates[2].expected);
}

TEST(ChainLadder, GivesNoFactorAcrossAChangeOfSign) {
  const std::vector<Estimate> estimates = estimate({{10, -30}, {10, -30}, {10}}, 2);
  EXPECT_EQ(estimates[1].expected, -20);
  EXPECT_FALSE(estimates[2].fraction);
}

TEST(ChainLadder, DoesNotLearnFromADateLongBeforeTheFirstArrival) {
  std::vector<Arrival> arrivals = arrivals_of(kSmall);
  arrivals.push_back({Day{-2'000'000}, Day{2}, 1});
  const std::vector<Estimate> estimates = chain_ladder(arrivals, {Day{2}, 2});
  EXPECT_EQ(estimates.front().fraction, 1);
  EXPECT_DOUBLE_EQ(estimates.back().expected.value(), 25);
}

TEST(ChainLadder, CountsEarlyRowsAtLagZeroAndLeavesFutureDatesOpen) {
  std::vector<Arrival> arrivals = arrivals_of({{50, 30, 20}, {0, 90}, {10}});
  arrivals.push_back({Day{1}, Day{0}, 70});
  arrivals.push_back({Day{9}, Day{2}, 4});
  const std::vector<Estimate> estimates = chain_ladder(arrivals, {Day{2}});
  EXPECT_DOUBLE_EQ(estimates[2].expected.value(), 25);
  EXPECT_EQ(estimates[3].so_far, 4);
  EXPECT_FALSE(estimates[3].fraction);
}

TEST(ChainLadder, KeepsANaNToItsOwnDate) {
  const std::vector<Estimate> estimates = estimate({{NAN, 5}, {50, 30, 20}, {70, 90}, {10}}, 3);
  EXPECT_TRUE(std::isnan(estimates[0].so_far));
  EXPECT_DOUBLE_EQ(estimates[3].expected.value(), 25);
}

TEST(ChainLadder, CanBeCancelled) {
  const LadderOptions options{Day{2}, 0, [] { throw std::runtime_error{"cancelled"}; }};
  EXPECT_THROW(chain_ladder(arrivals_of(kSmall), options), std::runtime_error);
}

// The factor from one lag to the next, straight from its definition.
double factor(const Increments& rows, std::size_t lag) {
  double before = 0;
  double added = 0;
  for (const std::vector<double>& row : rows) {
    if (row.size() <= lag + 1) continue;
    for (std::size_t k = 0; k <= lag; ++k) before += row[k];
    added += row[lag + 1];
  }
  return 1 + added / before;
}

TEST(ChainLadder, AgreesWithTheDefinitionOnSparseTriangles) {
  std::mt19937 random{1};
  for (int size = 3; size < 40; ++size) {
    Increments rows(size);
    for (int date = 0; date < size; ++date) {
      rows[date].push_back(static_cast<double>(100 + random() % 100));
      for (int lag = 1; date + lag < size; ++lag) {
        rows[date].push_back(random() % 4 == 0 ? static_cast<double>(random() % 20) - 2 : 0);
      }
    }
    const std::vector<Estimate> estimates = estimate(rows, size - 1);
    double growth = 1;
    for (int date = 0; date < size; ++date) {
      if (date > 0) growth *= factor(rows, size - 1 - date);
      EXPECT_NEAR(estimates[date].fraction.value(), 1 / growth, 1e-12) << size << ' ' << date;
    }
  }
}

}  // namespace
}  // namespace late_arrival
