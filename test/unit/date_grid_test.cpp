#include "core/date_grid.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "days.hpp"

namespace late_arrival {
namespace {

// The date that begins the period of `day`, and the next one.
DayRange around(Day day, const std::vector<Day>& dates) {
  const DateGrid grid = DateGrid::fitted_to(dates);
  return {grid.date_of(grid.period_of(day)), grid.date_of(grid.period_of(day) + 1)};
}

TEST(DateGrid, IsDailyUnlessTheDatesSayOtherwise) {
  EXPECT_TRUE(DateGrid::fitted_to({}).is_daily());
  EXPECT_TRUE(DateGrid::fitted_to(std::vector{Day{3}}).is_daily());
  EXPECT_TRUE(DateGrid::fitted_to(std::vector{Day{0}, Day{2}, Day{4}, Day{7}, Day{9}}).is_daily());
}

TEST(DateGrid, WeeksSurviveGapsAndAStrayDate) {
  std::vector<Day> saturdays{ymd(2024, 2, 28)};
  for (const int week : {0, 1, 2, 4, 5, 6, 9, 10, 11, 12})
    saturdays.push_back(ymd(2024, 3, 2) + 7L * week);
  EXPECT_EQ(around(ymd(2024, 3, 12), saturdays), (DayRange{ymd(2024, 3, 9), ymd(2024, 3, 16)}));
  EXPECT_EQ(around(ymd(1999, 1, 1), saturdays), (DayRange{ymd(1998, 12, 26), ymd(1999, 1, 2)}));
}

TEST(DateGrid, MonthsQuartersAndYears) {
  const Day day = ymd(2024, 3, 12);
  EXPECT_EQ(around(day, {ymd(2023, 1, 15), ymd(2023, 2, 15), ymd(2023, 3, 15)}),
            (DayRange{ymd(2024, 2, 15), ymd(2024, 3, 15)}));
  EXPECT_EQ(around(day, {ymd(2023, 2, 28), ymd(2023, 3, 31), ymd(2023, 4, 30)}),
            (DayRange{ymd(2024, 2, 29), ymd(2024, 3, 31)}));
  EXPECT_EQ(around(day, {ymd(2023, 3, 31), ymd(2023, 6, 30), ymd(2023, 9, 30)}),
            (DayRange{ymd(2023, 12, 31), ymd(2024, 3, 31)}));
  EXPECT_EQ(around(day, {ymd(2020, 7, 1), ymd(2021, 7, 1), ymd(2022, 7, 1)}),
            (DayRange{ymd(2023, 7, 1), ymd(2024, 7, 1)}));
}

}  // namespace
}  // namespace late_arrival
