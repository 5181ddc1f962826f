#include "core/change_kind.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace late_arrival {
namespace {

constexpr Day kSold{100};

TEST(ChangeKind, ALagOfExactlyLateAfterIsOnTime) {
  EXPECT_EQ(classify(kSold, kSold + 2, false, 2), ChangeKind::on_time);
  EXPECT_EQ(classify(kSold, kSold + 3, false, 2), ChangeKind::late);
  EXPECT_EQ(classify(kSold, kSold, false, 0), ChangeKind::on_time);
  EXPECT_EQ(classify(kSold, kSold + 1, false, 0), ChangeKind::late);
}

TEST(ChangeKind, AFutureDateIsOnTime) {
  EXPECT_EQ(classify(kSold, kSold - 30, false, 0), ChangeKind::on_time);
}

TEST(ChangeKind, UndatedAndLateComeBeforeUpdated) {
  EXPECT_EQ(classify(std::nullopt, kSold, true, 2), ChangeKind::undated);
  EXPECT_EQ(classify(kSold, kSold + 3, true, 2), ChangeKind::late);
  EXPECT_EQ(classify(kSold, kSold + 2, true, 2), ChangeKind::updated);
}

TEST(ChangeKind, TheLagDoesNotOverflow) {
  EXPECT_TRUE(is_late(Day{-2'000'000'000}, Day{2'000'000'000}, 2));
  EXPECT_FALSE(is_late(Day{2'000'000'000}, Day{-2'000'000'000}, 2));
}

TEST(ChangeKind, StoredNamesRoundTrip) {
  for (const std::string_view name : kChangeKindNames) {
    EXPECT_EQ(name_of(change_kind_named(name).value()), name);
  }
  EXPECT_EQ(change_kind_named("recheck"), ChangeKind::recheck);
  EXPECT_EQ(change_kind_named("Late"), std::nullopt);
  EXPECT_EQ(change_kind_named(""), std::nullopt);
}

TEST(ChangeKind, OnlyTheDocumentedClassesAreClasses) {
  std::vector<std::string_view> classes;
  for (std::size_t i = 0; i < kChangeKindNames.size(); ++i) {
    if (is_class(static_cast<ChangeKind>(i))) classes.push_back(kChangeKindNames.at(i));
  }
  EXPECT_EQ(classes, (std::vector<std::string_view>{"on_time", "late", "updated", "deleted",
                                                    "undated", "backfill"}));
  EXPECT_TRUE(stands_for_rows(ChangeKind::moved));
  EXPECT_TRUE(stands_for_rows(ChangeKind::dimension));
  EXPECT_FALSE(stands_for_rows(ChangeKind::touch));
}

}  // namespace
}  // namespace late_arrival
