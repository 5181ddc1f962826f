#include "core/format.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace late_arrival {
namespace {

TEST(Format, FillsSlotsInOrder) {
  EXPECT_EQ(fmt("{} has {} rows in {}.", "sales", std::int64_t{-5'000'000'000}, std::string{"s"}),
            "sales has -5000000000 rows in s.");
  EXPECT_EQ(fmt("no slots"), "no slots");
}

TEST(Format, BracesInAValueAreNotSlots) { EXPECT_EQ(fmt("{}.{}", "a{}", "b"), "a{}.b"); }

TEST(Format, RefusesMoreValuesThanSlots) { EXPECT_THROW(fmt("{}", 1, 2), std::invalid_argument); }

TEST(Format, JoinPutsSeparatorsOnlyBetweenItems) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(join(Names{}, ", "), "");
  EXPECT_EQ(join(Names{"a"}, ", "), "a");
  EXPECT_EQ(join(Names{"", "b", "c"}, ", "), ", b, c");
  EXPECT_EQ(join(std::vector{1, 2}, " OR ", [](int n) { return fmt("${}", n); }), "$1 OR $2");
}

}  // namespace
}  // namespace late_arrival
