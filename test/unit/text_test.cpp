#include "core/text.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace late_arrival {
namespace {

TEST(Text, JoinPutsSeparatorsOnlyBetweenItems) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(join(Names{}, ", "), "");
  EXPECT_EQ(join(Names{"a"}, ", "), "a");
  EXPECT_EQ(join(Names{"", "b", "c"}, ", "), ", b, c");
  EXPECT_EQ(join(std::vector{1, 2}, " OR ", [](int n) { return fmt::format("${}", n); }),
            "$1 OR $2");
}

}  // namespace
}  // namespace late_arrival
