#include "core/calendar.hpp"

#include <gtest/gtest.h>

#include <array>
#include <tuple>

#include "days.hpp"

namespace late_arrival {
namespace {

constexpr std::array kBuckets{Bucket::day, Bucket::week, Bucket::month, Bucket::quarter,
                              Bucket::year};

auto fields(CivilDate date) { return std::tuple{date.year, date.month, date.day}; }

CivilDate day_after(CivilDate date) {
  const bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
  const std::array lengths{31U, leap ? 29U : 28U, 31U, 30U, 31U, 30U, 31U, 31U, 30U, 31U, 30U, 31U};
  if (date.day < lengths.at(date.month - 1)) return {date.year, date.month, date.day + 1};
  if (date.month < 12) return {date.year, date.month + 1, 1};
  return {date.year + 1, 1, 1};
}

TEST(Calendar, CountsDaysAsPostgresDoes) {
  EXPECT_EQ(ymd(2000, 1, 1), Day{0});
  EXPECT_EQ(ymd(1970, 1, 1), Day{-10'957});
  EXPECT_EQ(ymd(2024, 3, 12), Day{8837});
  // The first and last values of the type date.
  EXPECT_EQ(ymd(-4713, 11, 24), Day{-2'451'545});
  EXPECT_EQ(ymd(5'874'897, 12, 31), Day{2'145'031'948});
}

TEST(Calendar, AgreesWithCountingDayByDay) {
  for (const std::int64_t year : {-4701, -2, 1898, 1998, 2098, 2398, 32'765, 5'874'890}) {
    CivilDate date{year, 1, 1};
    Day day = from_civil(date);
    for (int i = 0; i < 5 * 366; ++i, day = day + 1, date = day_after(date)) {
      ASSERT_EQ(fields(to_civil(day)), fields(date));
      ASSERT_EQ(from_civil(date), day);
    }
  }
}

TEST(Calendar, ArithmeticLeavesOpenEndsOpen) {
  for (const Day open : {kOpenStart, kOpenEnd}) {
    EXPECT_EQ(open + 1, open);
    EXPECT_EQ(open - 1, open);
    EXPECT_EQ(add_months(open, 5), open);
    for (const Bucket bucket : kBuckets) {
      EXPECT_EQ(first_of(bucket, open), open);
      EXPECT_EQ(last_of(bucket, open), open);
    }
  }
}

TEST(Calendar, ArithmeticSaturates) {
  EXPECT_EQ(Day{1} + 5'000'000'000, kOpenEnd);
  EXPECT_EQ(Day{1} - 5'000'000'000, kOpenStart);
  EXPECT_EQ(add_months(Day{1}, 2'000'000'000), kOpenEnd);
  EXPECT_EQ(add_months(Day{1}, -2'000'000'000), kOpenStart);
  EXPECT_EQ(kOpenEnd - kOpenStart, 4'294'967'295);
}

TEST(Calendar, DivisionRoundsTheStatedWay) {
  for (std::int64_t value = -15; value <= 15; ++value) {
    EXPECT_LE(floor_div(value, 7) * 7, value);
    EXPECT_GT(floor_div(value, 7) * 7 + 7, value);
    EXPECT_EQ(ceil_div(value, 7), -floor_div(-value, 7));
  }
}

TEST(Calendar, AddingMonthsStopsAtTheEndOfAShortMonth) {
  EXPECT_EQ(add_months(ymd(2024, 1, 31), 1), ymd(2024, 2, 29));
  EXPECT_EQ(add_months(ymd(2023, 1, 31), 1), ymd(2023, 2, 28));
  EXPECT_EQ(add_months(ymd(2024, 2, 29), 12), ymd(2025, 2, 28));
  EXPECT_EQ(add_months(ymd(2024, 1, 31), -2), ymd(2023, 11, 30));
  EXPECT_EQ(add_months(ymd(0, 1, 15), -1), ymd(-1, 12, 15));
}

TEST(Calendar, FindsTheBucketsOfADay) {
  const auto bucket_of = [day = ymd(2024, 2, 14)](Bucket bucket) {
    return DayRange{first_of(bucket, day), last_of(bucket, day)};
  };
  EXPECT_EQ(bucket_of(Bucket::day), (DayRange{ymd(2024, 2, 14), ymd(2024, 2, 14)}));
  EXPECT_EQ(bucket_of(Bucket::week), (DayRange{ymd(2024, 2, 12), ymd(2024, 2, 18)}));
  EXPECT_EQ(bucket_of(Bucket::month), (DayRange{ymd(2024, 2, 1), ymd(2024, 2, 29)}));
  EXPECT_EQ(bucket_of(Bucket::quarter), (DayRange{ymd(2024, 1, 1), ymd(2024, 3, 31)}));
  EXPECT_EQ(bucket_of(Bucket::year), (DayRange{ymd(2024, 1, 1), ymd(2024, 12, 31)}));
  EXPECT_EQ(first_of(Bucket::week, ymd(2000, 1, 2)), ymd(1999, 12, 27));
}

TEST(Calendar, BucketsLeaveNoGapAndDoNotOverlap) {
  for (const Bucket bucket : kBuckets) {
    for (Day day{-800}; day < Day{800}; day = day + 1) {
      const Day first = first_of(bucket, day);
      const Day last = last_of(bucket, day);
      ASSERT_TRUE(first <= day && day <= last) << day;
      ASSERT_EQ(first_of(bucket, last), first);
      ASSERT_EQ(first_of(bucket, last + 1), last + 1);
    }
  }
}

TEST(Calendar, DateKeysRoundTrip) {
  EXPECT_EQ(from_date_key(20240312), ymd(2024, 3, 12));
  for (const std::int64_t key : {10000101, 19991231, 20000229, 20240229, 99991231}) {
    EXPECT_EQ(to_date_key(from_date_key(key).value_or(Day{})), key);
  }
}

TEST(Calendar, AnIntegerThatIsNoDateIsUndated) {
  for (const std::int64_t key : {-20240312, -1, 0, 240312, 9991231, 19000229, 20230229, 20240012,
                                 20240300, 20240431, 20241301, 99999999, 100000101}) {
    EXPECT_EQ(from_date_key(key), std::nullopt) << key;
  }
}

}  // namespace
}  // namespace late_arrival
