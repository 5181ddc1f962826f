#include "core/periods.hpp"

#include <gtest/gtest.h>

#include "days.hpp"

namespace late_arrival {
namespace {

using Ranges = std::vector<DayRange>;

Day month_start(Day day) { return first_of(Bucket::month, day); }
Day month_end(Day day) { return last_of(Bucket::month, day); }
Day same_day(Day day) { return day; }
DayRange month_of(std::int64_t year, unsigned month) {
  return {ymd(year, month, 1), month_end(ymd(year, month, 1))};
}

DatePeriods months_from_2000(int count) {
  std::set<Day> dates;
  for (int i = 0; i < count; ++i) dates.insert(add_months(ymd(2000, 1, 1), i));
  return {dates, {month_start, month_end}};
}

TimeAxis axis_of(const std::vector<Day>& days) { return TimeAxis{days}; }

TEST(DatePeriods, AMonthIsLabelledByEitherEnd) {
  const Ranges months{month_of(2024, 1), month_of(2024, 2), month_of(2024, 5)};
  const DatePeriods by_start{{ymd(2024, 1, 1), ymd(2024, 2, 1), ymd(2024, 5, 1)},
                             {month_start, month_end}};
  const DatePeriods by_end{{ymd(2024, 1, 31), ymd(2024, 2, 29), ymd(2024, 5, 31)},
                           {month_end, same_day}};
  EXPECT_EQ(by_start.all(), months);
  EXPECT_EQ(by_end.all(), months);
  EXPECT_TRUE(by_end.are_long());
  EXPECT_EQ(by_end.around(ymd(2024, 2, 10)), month_of(2024, 2));
  EXPECT_EQ(by_end.around(ymd(2024, 3, 10)), (DayRange{ymd(2024, 3, 10), ymd(2024, 3, 10)}));
}

TEST(DatePeriods, DaysThatOnlyFeedADateAreNotItsPeriod) {
  const Day day = ymd(2024, 3, 1);
  const auto three_days_on = [](Day date) { return date + 3; };
  const DatePeriods days{{day}, {same_day, three_days_on}};
  EXPECT_EQ(days.all(), (Ranges{{day, day}}));
  EXPECT_FALSE(days.are_long());

  const auto year_end = [](Day date) { return last_of(Bucket::year, date); };
  EXPECT_EQ((DatePeriods{{day}, {month_start, year_end}}.all()), (Ranges{month_of(2024, 3)}));
}

TEST(DatePeriods, ADeclaredPeriodEndsWhereTheNextBegins) {
  const Day first = ymd(2024, 1, 1);
  const DatePeriods periods{{first, first + 28, first + 100},
                            {same_day, [](Day date) { return date + 34; }, true}};
  EXPECT_EQ(periods.all(),
            (Ranges{{first, first + 27}, {first + 28, first + 62}, {first + 100, first + 134}}));
}

TEST(TimeAxis, WidensWithTheSpan) {
  const Day first = ymd(2024, 1, 1);
  EXPECT_TRUE(axis_of({}).bars().empty());
  EXPECT_EQ(axis_of({first, first + 71}).bucket(), Bucket::day);
  EXPECT_EQ(axis_of({first, first + 72}).bucket(), Bucket::week);

  const TimeAxis years = axis_of({first, ymd(2026, 12, 31)});
  EXPECT_EQ(years.bucket(), Bucket::month);
  EXPECT_EQ(years.bars().size(), 36U);
  EXPECT_EQ(years.index_of(ymd(2025, 2, 28)), 13U);
  EXPECT_FALSE(years.skips_empty());
}

TEST(TimeAxis, SkipsTheGapToAStrayDate) {
  const TimeAxis axis = axis_of({ymd(1900, 1, 5), ymd(2024, 3, 1), ymd(2024, 4, 30)});
  EXPECT_TRUE(axis.skips_empty());
  EXPECT_EQ(axis.bars(), (Ranges{month_of(1900, 1), month_of(2024, 3), month_of(2024, 4)}));
}

TEST(TimeAxis, HasABarForEachPeriodWhileThereIsRoom) {
  const std::vector days{ymd(2001, 2, 1), ymd(2001, 3, 1)};
  const TimeAxis all{days, months_from_2000(72)};
  EXPECT_EQ(all.bars().size(), 72U);
  EXPECT_EQ(all.index_of(days[0]), 13U);
  EXPECT_EQ((TimeAxis{days, months_from_2000(73)}.bars()),
            (Ranges{month_of(2001, 2), month_of(2001, 3)}));

  const std::vector ends{ymd(2000, 1, 1), ymd(2006, 1, 1)};
  const TimeAxis pairs{ends, months_from_2000(73)};
  EXPECT_EQ(pairs.periods_in_bar(), 2U);
  EXPECT_EQ(pairs.bars().front(), (DayRange{ymd(2000, 1, 1), ymd(2000, 2, 29)}));
  EXPECT_EQ(pairs.bars().at(pairs.index_of(ends[1])), month_of(2006, 1));
}

}  // namespace
}  // namespace late_arrival
