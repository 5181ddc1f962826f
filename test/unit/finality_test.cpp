#include "core/finality.hpp"

#include <gtest/gtest.h>

#include "days.hpp"

namespace late_arrival {
namespace {

Day march(unsigned day) { return ymd(2024, 3, day); }

TEST(Finality, NothingIsFinalByDefault) {
  EXPECT_FALSE(Finality{}.is_final(march(1), ymd(2999, 1, 1)));
}

TEST(Finality, TheHorizonCountsWholeDaysAfterTheEnd) {
  EXPECT_FALSE(Finality{0}.is_final(march(1), march(1)));
  EXPECT_TRUE(Finality{0}.is_final(march(1), march(2)));
  EXPECT_FALSE(Finality{5}.is_final(march(1), march(6)));
  EXPECT_TRUE(Finality{5}.is_final(march(1), march(7)));
}

TEST(Finality, ACloseIncludesItsDayWhateverTodayIs) {
  Finality finality;
  finality.close(march(10));
  EXPECT_TRUE(finality.is_final(march(10), march(1)));
  EXPECT_FALSE(finality.is_final(march(11), march(31)));
}

TEST(Finality, ALongerHorizonOrNoneKeepsExactlyWhatWasFinal) {
  for (const std::optional<std::int32_t> days : {std::optional{20}, std::optional<int>{}}) {
    for (const unsigned reopened_on : {10U, 14U, 15U, 20U}) {
      Finality before{5};
      before.reopen({march(4), march(6)}, march(reopened_on));
      before.reopen({march(12), kOpenEnd}, march(reopened_on));
      Finality after = before;
      after.set_horizon(days, march(20));
      for (unsigned day = 1; day <= 31; ++day) {
        EXPECT_EQ(after.is_final(march(day), march(20)), before.is_final(march(day), march(20)))
            << "day " << day << ", reopened on " << reopened_on;
      }
    }
  }
}

TEST(Finality, AReopeningUndoesCloseAndAgeFromItsDayOn) {
  Finality finality{2};
  finality.close(march(15));
  finality.set_horizon(5, march(20));
  finality.reopen({march(10), kOpenEnd}, march(20));
  EXPECT_TRUE(finality.is_closed(march(9)));
  EXPECT_FALSE(finality.is_final(march(10), march(25)));
  EXPECT_TRUE(finality.is_final(march(10), march(26)));
}

TEST(Finality, ARangeReopensAloneUntilACloseCoversIt) {
  Finality finality{5};
  finality.close(march(15));
  finality.reopen({march(4), march(6)}, march(20));
  for (unsigned day = 1; day <= 15; ++day)
    EXPECT_EQ(finality.is_final(march(day), march(25)), day < 4 || day > 6) << day;
  EXPECT_TRUE(finality.is_final(march(5), march(26)));
  EXPECT_TRUE(finality.is_closed_through(march(3)));
  EXPECT_FALSE(finality.is_closed_through(march(10)));
  finality.close(march(6));
  EXPECT_TRUE(finality.is_closed_through(march(15)));
}

TEST(Finality, EachReopeningKeepsItsOwnClock) {
  Finality finality{5};
  finality.reopen({march(1), kOpenEnd}, march(20));
  finality.reopen({march(10), kOpenEnd}, march(24));
  EXPECT_FALSE(finality.is_final(march(9), march(25)));
  EXPECT_TRUE(finality.is_final(march(9), march(26)));
  EXPECT_FALSE(finality.is_final(march(10), march(29)));
}

}  // namespace
}  // namespace late_arrival
