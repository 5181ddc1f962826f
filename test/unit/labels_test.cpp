#include "core/labels.hpp"

#include <gtest/gtest.h>

#include "days.hpp"

namespace late_arrival {
namespace {

using Texts = std::vector<std::string>;

// The numbers as one column writes them.
Texts column(int most_exact_decimals, Texts numbers) {
  label::NumberStyle style{most_exact_decimals};
  for (const std::string& number : numbers) style.allow_for(number);
  for (std::string& number : numbers) number = style.plain(number);
  return numbers;
}

TEST(Labels, Counts) {
  EXPECT_EQ(label::whole(0), "0");
  EXPECT_EQ(label::whole(-999), "-999");
  EXPECT_EQ(label::whole(9'007'199'254'740'993), "9,007,199,254,740,993");
  EXPECT_EQ(label::count(1, "day"), "1 day");
  EXPECT_EQ(label::count(1200, "day"), "1,200 days");
}

TEST(Labels, AmountsKeepEveryDigitAndShareTheirDecimals) {
  EXPECT_EQ(column(8, {"70", "-1234.50"}), (Texts{"70.00", "-1,234.50"}));
  EXPECT_EQ(column(8, {"90071992547409931.01"}), (Texts{"90,071,992,547,409,931.01"}));
  EXPECT_EQ(column(8, {"25.000", "1"}), (Texts{"25.000", "1.000"}));
  EXPECT_EQ(column(8, {"0.00000001", "3"}), (Texts{"0.00000001", "3.00000000"}));
  EXPECT_EQ(column(8, {"25.000000000000000000"}), (Texts{"25.00"}));
}

TEST(Labels, QuotientsAreRounded) {
  EXPECT_EQ(column(4, {"33.3333333333333333", "12.5", "999.995", "-0.0012345", "0.99996"}),
            (Texts{"33.33", "12.50", "1,000.00", "-0.00123", "1.00"}));
  EXPECT_EQ(column(4, {"0.1234"}), (Texts{"0.1234"}));
  EXPECT_EQ(column(4, {"0.12345"}), (Texts{"0.123"}));
}

TEST(Labels, FloatsLoseTheirNoise) {
  EXPECT_EQ(column(-1, {"0.30000000000000004", "1234.5677", "-0.00000000000011", "7"}),
            (Texts{"0.30", "1,234.57", "0.00", "7.00"}));
  const label::NumberStyle floats{-1};
  EXPECT_TRUE(floats.shows_as_zero("-0.00000000000011"));
  EXPECT_FALSE(floats.shows_as_zero("0.000002"));
  EXPECT_EQ(floats.change("0.00000000000011"), "0.00");
}

TEST(Labels, ChangesHaveASign) {
  const label::NumberStyle style{8};
  EXPECT_EQ(style.change("3400"), "+3,400");
  EXPECT_EQ(style.change("-0.5"), "-0.5");
  EXPECT_EQ(style.change("0"), "0");
  EXPECT_EQ(style.change("NaN"), "NaN");
  EXPECT_EQ(style.change("-Infinity"), "-Infinity");
  EXPECT_EQ(style.change("125" + std::string(398, '0')), "+1.25e+400");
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
  EXPECT_EQ(label::date(ymd(24, 3, 2)), "2 Mar 0024");
  EXPECT_EQ(label::date(ymd(0, 12, 31)), "31 Dec 0001 BC");
  EXPECT_EQ(label::period(Bucket::month, ymd(2024, 12, 1)), "Dec 2024");
  EXPECT_EQ(label::period(Bucket::quarter, ymd(2024, 10, 1)), "Q4 2024");
  EXPECT_EQ(label::period(Bucket::year, ymd(2024, 1, 1)), "2024");
}

TEST(Labels, RangesOfDays) {
  const auto name = [](Day first, Day last) { return label::days({first, last}); };
  const Day march = ymd(2024, 3, 1);
  EXPECT_EQ(name(march, march), "1 Mar 2024");
  EXPECT_EQ(name(march, ymd(2024, 3, 31)), "Mar 2024");
  EXPECT_EQ(name(march, ymd(2024, 3, 30)), "1 Mar\u201330 Mar 2024");
  EXPECT_EQ(name(march, ymd(2024, 5, 31)), "Mar\u2013May 2024");
  EXPECT_EQ(name(march, ymd(2025, 2, 28)), "Mar 2024\u2013Feb 2025");
  EXPECT_EQ(name(ymd(2024, 4, 1), ymd(2024, 6, 30)), "Q2 2024");
  EXPECT_EQ(name(ymd(2024, 1, 1), ymd(2024, 12, 31)), "2024");
  EXPECT_EQ(name(ymd(2024, 12, 30), ymd(2025, 1, 26)), "30 Dec 2024\u201326 Jan 2025");
  EXPECT_EQ(name(march, kOpenEnd), "from 1 Mar 2024");
  EXPECT_EQ(name(kOpenStart, march), "through 1 Mar 2024");
  EXPECT_EQ(name(kOpenStart, kOpenEnd), "all dates");
}

}  // namespace
}  // namespace late_arrival
