#include "core/labels.hpp"

#include <gtest/gtest.h>

#include "days.hpp"

namespace late_arrival {
namespace {

TEST(Labels, Amounts) {
  EXPECT_EQ(label::amount(0), "0");
  EXPECT_EQ(label::amount(999), "999");
  EXPECT_EQ(label::amount(-1234567.5), "-1,234,567.50");
  EXPECT_EQ(label::amount(0.001234), "0.00123");
  EXPECT_EQ(label::amount(1e300), "1e+300");
  EXPECT_EQ(label::signed_amount(3400), "+3,400");
  EXPECT_EQ(label::count(1, "day"), "1 day");
  EXPECT_EQ(label::count(1200, "day"), "1,200 days");
}

TEST(Labels, Ticks) {
  EXPECT_EQ(label::compact(250), "250");
  EXPECT_EQ(label::compact(999.9), "1k");
  EXPECT_EQ(label::compact(-1'250'000), "-1.25M");
  EXPECT_EQ(label::percent(1), "100%");
  EXPECT_EQ(label::percent(2628.0 / 3323), "79.1%");
  EXPECT_EQ(label::percent(0.0001), "0.01%");
}

TEST(Labels, Dates) {
  EXPECT_EQ(label::date(ymd(24, 3, 2)), "0024-03-02");
  EXPECT_EQ(label::date(ymd(0, 12, 31)), "0001-12-31 BC");
  EXPECT_EQ(label::period(Bucket::month, ymd(2024, 12, 1)), "Dec 2024");
  EXPECT_EQ(label::period(Bucket::quarter, ymd(2024, 10, 1)), "Q4 2024");
  EXPECT_EQ(label::period(Bucket::year, ymd(2024, 1, 1)), "2024");
}

}  // namespace
}  // namespace late_arrival
