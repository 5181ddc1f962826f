#include "core/versions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <map>

namespace late_arrival::versions {
namespace {

using History = std::vector<Version>;

constexpr Attributes kA = 0;
constexpr Attributes kB = 1;

// What a dimension keeps of one member between batches.
class Member {
 public:
  void apply(const std::vector<Change>& changes) {
    std::vector<Sighting> sightings;
    sightings.reserve(seen_.size());
    for (const auto& [at, is_deleted] : seen_) sightings.push_back({at, is_deleted});
    const Revision revision = revise(history_, sightings, changes);

    // Facts point at the stored versions, so each must survive as exactly one.
    std::vector<int> uses(history_.size());
    history_.clear();
    for (const Revised& revised : revision.history) {
      history_.push_back(revised.version);
      if (revised.stored) ++uses.at(*revised.stored);
    }
    EXPECT_EQ(uses, std::vector<int>(uses.size(), 1));
    for (const Sighting sighting : revision.sightings) seen_[sighting.at] = sighting.is_deleted;
  }

  [[nodiscard]] const History& history() const { return history_; }

 private:
  History history_;
  std::map<Time, bool> seen_;
};

History one_by_one(const std::vector<Change>& changes) {
  Member member;
  for (const Change& change : changes) member.apply({change});
  return member.history();
}

// The history of changes that come in order of time.
History replayed(const std::vector<Change>& changes) {
  History history;
  std::optional<Attributes> now;
  for (const Change& change : changes) {
    if (change.attributes == now) continue;
    if (now) history.back().to = change.at;
    now = change.attributes;
    if (now) history.push_back({change.at, {}, *now});
  }
  return history;
}

// Each digit in base 3 is a change: A, B or a delete.
std::vector<Change> story(int digits, int length) {
  std::vector<Change> changes;
  for (Time at = 0; at < length; ++at, digits /= 3) {
    changes.push_back({at, digits % 3 == 2 ? std::nullopt : std::optional<Attributes>(digits % 3)});
  }
  return changes;
}

// A batch ends after each change whose bit is set, and after the last.
Member in_batches(const std::vector<Change>& changes, unsigned ends) {
  Member member;
  std::vector<Change> batch;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    batch.push_back(changes[i]);
    if ((ends >> i & 1U) == 0 && i + 1 < changes.size()) continue;
    member.apply(batch);
    batch.clear();
  }
  return member;
}

TEST(Versions, EveryOrderAndBatchingGivesOneHistoryAndRepeatsChangeNothing) {
  constexpr int kLength = 4;
  for (int digits = 0; digits < 3 * 3 * 3 * 3; ++digits) {
    std::vector<Change> changes = story(digits, kLength);
    const History expected = replayed(changes);
    do {
      for (unsigned ends = 0; ends < 1U << (kLength - 1); ++ends) {
        Member member = in_batches(changes, ends);
        ASSERT_EQ(member.history(), expected) << "story " << digits << ", batches " << ends;
        member.apply({changes.front()});
        ASSERT_EQ(member.history(), expected) << "story " << digits << ", repeated";
      }
    } while (std::ranges::next_permutation(changes, {}, &Change::at).found);
  }
}

TEST(Versions, ARepeatEndsALateChangeFromBeforeIt) {
  EXPECT_EQ(one_by_one({{1, kA}, {3, kA}}), (History{{1, {}, kA}}));
  EXPECT_EQ(one_by_one({{1, kA}, {3, kA}, {2, kB}}),
            (History{{1, 2, kA}, {2, 3, kB}, {3, {}, kA}}));
}

TEST(Versions, TheLaterOfTwoChangesAtOneTimeCorrectsTheEarlier) {
  EXPECT_EQ(one_by_one({{1, kA}, {1, kB}}), (History{{1, {}, kB}}));
  EXPECT_EQ(one_by_one({{1, kA}, {2, {}}, {2, kA}}), (History{{1, {}, kA}}));
  EXPECT_EQ(one_by_one({{1, kA}, {2, kB}, {2, kA}}), (History{{1, 2, kA}, {2, {}, kA}}));
}

TEST(Versions, AVersionThatADeleteCancelsStaysWithNoLength) {
  EXPECT_EQ(one_by_one({{1, kA}, {2, kB}, {2, {}}}), (History{{1, 2, kA}, {2, 2, kB}}));
  EXPECT_EQ(one_by_one({{2, kB}, {2, {}}, {2, kA}}), (History{{2, {}, kA}}));
}

TEST(Versions, ARepeatOfAVersionThatIsGoneEndsNothing) {
  const Revision revision = revise({}, {{9, false}}, {{2, kB}});
  ASSERT_EQ(revision.history.size(), 1U);
  EXPECT_EQ(revision.history.front().version, (Version{2, {}, kB}));
}

TEST(Versions, AVersionIncludesItsStartAndNotItsEnd) {
  const History history{{1, 3, kA}, {5, {}, kB}};
  EXPECT_EQ(attributes_at(history, 0), std::nullopt);
  EXPECT_EQ(attributes_at(history, 1), kA);
  EXPECT_EQ(attributes_at(history, 3), std::nullopt);
  EXPECT_EQ(attributes_at(history, 500), kB);
}

TEST(EndNotation, AnInclusiveEndIsOneStepEarlier) {
  const EndNotation inclusive{10, 1000};
  EXPECT_EQ(inclusive.written(60), 50);
  EXPECT_EQ(inclusive.read(50), 60);
  EXPECT_EQ(inclusive.read(-10), 0);

  const EndNotation exclusive{0, 1000};
  EXPECT_EQ(exclusive.written(60), 60);
  EXPECT_EQ(exclusive.read(60), 60);
}

TEST(EndNotation, OpenAndInfiniteEndsTakeNoStep) {
  constexpr Time kLeast = std::numeric_limits<Time>::min();
  constexpr Time kGreatest = std::numeric_limits<Time>::max();
  const EndNotation ends{10, 1000};
  EXPECT_EQ(ends.read(990), 1000);
  EXPECT_EQ(ends.read(1000), std::nullopt);
  EXPECT_EQ(ends.read(kGreatest), std::nullopt);
  EXPECT_EQ(ends.read(std::nullopt), std::nullopt);
  EXPECT_EQ(ends.read(kLeast), kLeast);
  EXPECT_EQ(ends.written(std::nullopt), std::nullopt);
  EXPECT_EQ(ends.written(kLeast), kLeast);
  EXPECT_EQ(ends.written(kGreatest), kGreatest);
}

}  // namespace
}  // namespace late_arrival::versions
