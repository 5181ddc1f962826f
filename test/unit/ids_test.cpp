#include "core/ids.hpp"

#include <gtest/gtest.h>

#include <type_traits>

namespace late_arrival {
namespace {

TEST(Ids, AreAsWideAsTheColumnsThatStoreThem) {
  EXPECT_EQ(sizeof(TableId), 4U);
  EXPECT_EQ(sizeof(MarkId), 8U);
  EXPECT_EQ(sizeof(RunId), 8U);
}

TEST(Ids, CannotBeMistakenForAnOidOrEachOther) {
  EXPECT_FALSE((std::is_convertible_v<unsigned, TableId>));
  EXPECT_FALSE((std::is_convertible_v<TableId, unsigned>));
  EXPECT_FALSE((std::is_convertible_v<MarkId, RunId>));
}

}  // namespace
}  // namespace late_arrival
