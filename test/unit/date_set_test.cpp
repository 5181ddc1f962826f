#include "core/date_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "days.hpp"

namespace late_arrival {
namespace {

using Ranges = std::vector<DayRange>;

DayRange days(int first, int last) { return {Day{first}, Day{last}}; }

// A DateSet and a std::set that were given the same random days.
struct Twins {
  DateSet set;
  std::set<Day> model;

  explicit Twins(std::mt19937& random) {
    for (auto count = random() % 14; count > 0; --count) {
      const Day first{std::uniform_int_distribution{-40, 40}(random)};
      const Day last = first + std::uniform_int_distribution{-1, 7}(random);
      set.add(DayRange{first, last});
      for (Day day = first; day <= last; day = day + 1) model.insert(day);
    }
  }
};

Ranges runs_in(const std::set<Day>& model) {
  Ranges runs;
  for (const Day day : model) {
    if (!model.contains(day - 1)) runs.push_back({day, day});
    runs.back().last = day;
  }
  return runs;
}

std::int64_t length_of(const Ranges& ranges) {
  std::int64_t length = 0;
  for (const DayRange range : ranges) length += range.last - range.first + 1;
  return length;
}

TEST(DateSet, WithoutKeepsExactlyTheDatesThatTheOtherLacks) {
  const std::vector<Day> ends{kOpenStart, Day{1}, Day{2}, Day{4}, kOpenEnd};
  std::vector<DateSet> sets{DateSet{}, DateSet::everything(), DateSet{std::nullopt}};
  for (const Day first : ends) {
    for (const Day last : ends) {
      sets.emplace_back(DayRange{first, last});
      sets.emplace_back(DayRange{first, last}).add(Day{6});
    }
  }
  for (const DateSet& left : sets) {
    for (const DateSet& right : sets) {
      const DateSet rest = left.without(right);
      EXPECT_EQ(rest.has_undated(), left.has_undated() && !right.has_undated());
      for (Day day{-1}; day < Day{9}; day = day + 1) {
        EXPECT_EQ(rest.contains(day), left.contains(day) && !right.contains(day));
      }
      EXPECT_TRUE(left.without(left).empty());
    }
  }
}

TEST(DateSet, MergesRangesThatOverlapOrAdjoin) {
  EXPECT_EQ(set_of({days(1, 3), days(7, 9), days(4, 5)}).ranges(),
            (Ranges{days(1, 5), days(7, 9)}));
  EXPECT_EQ(set_of({days(1, 3), days(7, 9), days(2, 6)}).ranges(), Ranges{days(1, 9)});
}

TEST(DateSet, IgnoresRangesWithoutDays) {
  EXPECT_TRUE(set_of({days(2, 1), {kOpenEnd, kOpenEnd}, {kOpenStart, kOpenStart}}).empty());
}

TEST(DateSet, KeepsUndatedApartFromDays) {
  const DateSet undated{std::nullopt};
  EXPECT_FALSE(undated.empty());
  EXPECT_TRUE(undated.contains(std::nullopt));
  EXPECT_FALSE(undated.contains(Day{0}));

  DateSet set{kAllDays};
  EXPECT_TRUE(set.has_all_days());
  EXPECT_FALSE(set.contains(std::nullopt));
  EXPECT_FALSE(set.is_everything());
  set.add(undated);
  EXPECT_TRUE(set.is_everything());
  EXPECT_EQ(set, DateSet::everything());
}

TEST(DateSet, OpenRangesMeet) {
  DateSet set = set_of({{kOpenStart, Day{4}}, {Day{6}, kOpenEnd}});
  EXPECT_TRUE(set.contains(Day{-2'000'000}));
  EXPECT_TRUE(set.contains(Day{2'000'000'000}));
  EXPECT_FALSE(set.contains(Day{5}));
  EXPECT_FALSE(set.has_all_days());
  set.add(Day{5});
  EXPECT_TRUE(set.has_all_days());
}

TEST(DateSet, ListsOnlyRangesOfBoundedLength) {
  const DateSet set = with_undated(set_of({days(1, 2), {Day{9}, kOpenEnd}}));
  EXPECT_FALSE(set.can_be_listed());
  EXPECT_EQ(set.listed_dates(), (std::vector<BusinessDate>{Day{1}, Day{2}, std::nullopt}));
  EXPECT_TRUE(DateSet{days(1, DayRange::kMaxListedDays)}.can_be_listed());
  EXPECT_FALSE(DateSet{days(0, DayRange::kMaxListedDays)}.can_be_listed());
}

TEST(DateSet, CoveringClosesTheSmallestGaps) {
  const DateSet set = set_of({days(1, 1), days(3, 3), days(20, 20), {Day{25}, kOpenEnd}});
  EXPECT_EQ(set.covering_ranges(2), (Ranges{days(1, 3), {Day{20}, kOpenEnd}}));
  EXPECT_EQ(set.covering_ranges(4), set.ranges());
  EXPECT_EQ(DateSet{}.covering_ranges(1), Ranges{});
}

TEST(DateSet, BehavesLikeASetOfDays) {
  std::mt19937 random{1};
  for (int round = 0; round < 1000; ++round) {
    Twins twins{random};
    if (round % 2 == 0) {
      const Twins other{random};
      twins.set.add(other.set);
      twins.model.insert(other.model.begin(), other.model.end());
    }
    const auto& [set, model] = twins;
    ASSERT_EQ(set.ranges(), runs_in(model));
    ASSERT_EQ(set.empty(), model.empty());
    ASSERT_EQ(set.listed_dates(), std::vector<BusinessDate>(model.begin(), model.end()));
    for (Day day{-42}; day < Day{50}; day = day + 1) {
      ASSERT_EQ(set.contains(day), model.contains(day)) << day << " in " << set;
    }
  }
}

TEST(DateSet, CoveringHoldsEveryDayAndAsFewOthersAsPossible) {
  std::mt19937 random{2};
  for (int round = 0; round < 1000; ++round) {
    const Twins twins{random};
    const std::size_t limit = 1 + random() % 5;
    const Ranges covering = twins.set.covering_ranges(limit);
    const Ranges exact = runs_in(twins.model);
    ASSERT_EQ(covering.size(), std::min(limit, exact.size()));

    DateSet covered;
    for (const DayRange range : covering) covered.add(range);
    for (const Day day : twins.model) ASSERT_TRUE(covered.contains(day));

    std::multiset<std::int64_t> gaps;
    for (std::size_t i = 1; i < exact.size(); ++i) {
      gaps.insert(exact[i].first - exact[i - 1].last - 1);
    }
    std::int64_t least = length_of(exact);
    for (; gaps.size() >= limit; gaps.erase(gaps.begin())) least += *gaps.begin();
    ASSERT_EQ(length_of(covering), least);
  }
}

TEST(DateSet, IntersectionHoldsWhatBothHold) {
  // Each bit is a day; the last stands for the undated rows.
  constexpr unsigned kDays = 6;
  const auto from_bits = [](unsigned bits) {
    DateSet set;
    for (unsigned i = 0; i < kDays; ++i) {
      if ((bits >> i & 1U) != 0) set.add(ymd(2024, 3, i + 1));
    }
    return (bits >> kDays) != 0 ? with_undated(set) : set;
  };
  for (unsigned left = 0; left < 2U << kDays; ++left) {
    for (unsigned right = 0; right < 2U << kDays; ++right) {
      ASSERT_EQ(from_bits(left).intersection(from_bits(right)), from_bits(left & right));
    }
  }
}

TEST(DateSet, IntersectionOfOpenRanges) {
  const DateSet until = set_of({{kOpenStart, ymd(2024, 3, 10)}});
  const DateSet from = set_of({{ymd(2024, 3, 10), kOpenEnd}});
  EXPECT_EQ(until.intersection(from), DateSet{ymd(2024, 3, 10)});
  EXPECT_EQ(DateSet::everything().intersection(from), from);
}

}  // namespace
}  // namespace late_arrival
