#include "core/periods.hpp"

#include <gtest/gtest.h>

#include "days.hpp"

namespace late_arrival {
namespace {

Periods periods_of(const std::vector<Day>& days) { return Periods{days}; }

TEST(Periods, WidenWithTheSpan) {
  const Day first = ymd(2024, 1, 1);
  EXPECT_TRUE(periods_of({}).starts().empty());
  EXPECT_EQ(periods_of({first, first + 71}).bucket(), Bucket::day);
  EXPECT_EQ(periods_of({first, first + 72}).bucket(), Bucket::week);

  const Periods years = periods_of({first, ymd(2026, 12, 31)});
  EXPECT_EQ(years.bucket(), Bucket::month);
  EXPECT_EQ(years.starts().size(), 36U);
  EXPECT_EQ(years.index_of(ymd(2025, 2, 28)), 13U);
  EXPECT_FALSE(years.skips_empty());
}

TEST(Periods, SkipTheGapToAStrayDate) {
  const Periods periods = periods_of({ymd(1900, 1, 5), ymd(2024, 3, 1), ymd(2024, 4, 30)});
  EXPECT_TRUE(periods.skips_empty());
  EXPECT_EQ(periods.starts(), (std::vector{ymd(1900, 1, 1), ymd(2024, 3, 1), ymd(2024, 4, 1)}));
}

}  // namespace
}  // namespace late_arrival
