#include "core/job_queue.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace late_arrival {
namespace {

using Ids = std::vector<int>;

Job run_of(int mart) { return {Job::Kind::run, TableId{mart}}; }

std::vector<TableId> tables(const Ids& ids) {
  std::vector<TableId> all;
  for (const int id : ids) all.push_back(TableId{id});
  return all;
}

// Sources have ids from 1000.
class JobQueueTest : public testing::Test {
 protected:
  void add_mart(int mart, const Ids& inputs, const Ids& upstream = {}, std::uint32_t owner = 1) {
    jobs[run_of(mart)] = {owner, tables(inputs), tables(upstream)};
    queue.define(jobs, now);
  }

  void write_to(int table) { queue.want_readers_of(TableId{table}, ++now); }

  // Starts all that may start, and gives their tables.
  Ids start_all(int max_runs) {
    Ids started;
    while (const std::optional<Job> job = queue.next(now, max_runs)) {
      queue.start(*job, now);
      started.push_back(static_cast<int>(job->table));
    }
    return started;
  }

  // As the only worker would: does the next job, which leaves marks for the marts above.
  int do_next() {
    const Job job = queue.next(now, 1).value();
    queue.start(job, now);
    now += kMillisecond;
    for (const auto& [other, terms] : jobs) {
      if (job.kind == Job::Kind::run && std::ranges::count(terms.inputs, job.table) > 0)
        queue.want(other, now);
    }
    queue.finish(job, {}, now);
    return static_cast<int>(job.table);
  }

  std::map<Job, JobQueue::Terms> jobs;
  JobQueue queue;
  Moment now = 1000 * kSecond;
};

TEST_F(JobQueueTest, RunsUpToTheLimitAtOnce) {
  for (int mart = 1; mart <= 5; ++mart) add_mart(mart, {1000});
  EXPECT_EQ(start_all(3), Ids{});
  write_to(1000);
  EXPECT_EQ(start_all(3), (Ids{1, 2, 3}));
  queue.finish(run_of(2), {}, now);
  EXPECT_EQ(start_all(3), Ids{4});
}

TEST_F(JobQueueTest, RepeatsAJobThatWasWantedWhileUnderWayButNeverDoublesIt) {
  add_mart(1, {1000});
  write_to(1000);
  EXPECT_EQ(start_all(4), Ids{1});
  write_to(1000);
  EXPECT_EQ(start_all(4), Ids{});
  queue.finish(run_of(1), {JobOutcome::Result::done, now + kSecond}, now);
  EXPECT_EQ(start_all(4), Ids{});
  EXPECT_EQ(queue.next_due(), now + kSecond);
  now += kSecond;
  EXPECT_EQ(start_all(4), Ids{1});
}

TEST_F(JobQueueTest, KeepsTheLastPlaceForOtherOwnersAndOtherGroups) {
  for (int mart = 1; mart <= 5; ++mart) add_mart(mart, {1000 + mart});
  add_mart(9, {1009}, {}, 2);
  for (int mart = 1; mart <= 5; ++mart) write_to(1000 + mart);
  EXPECT_EQ(start_all(3), (Ids{1, 2}));
  write_to(1009);
  EXPECT_EQ(start_all(3), Ids{9});

  queue = {};
  jobs.clear();
  for (int mart = 1; mart <= 5; ++mart) add_mart(mart, {1000});
  add_mart(9, {1009});
  write_to(1000);
  EXPECT_EQ(start_all(3), (Ids{1, 2}));
}

TEST_F(JobQueueTest, OwnersTakeTurnsHoweverManyMartsTheyHave) {
  for (int mart = 1; mart <= 20; ++mart) add_mart(mart, {1000 + mart});
  add_mart(31, {1031}, {}, 2);
  add_mart(32, {1032}, {}, 2);
  for (int mart = 1; mart <= 32; ++mart) write_to(1000 + mart);
  EXPECT_EQ((Ids{do_next(), do_next(), do_next(), do_next(), do_next()}), (Ids{1, 31, 2, 32, 3}));
}

TEST_F(JobQueueTest, AnotherSourcesMartGoesBeforeTheRestOf200) {
  for (int mart = 1; mart <= 200; ++mart) add_mart(mart, {1000});
  add_mart(300, {1001});
  write_to(1000);
  EXPECT_EQ(do_next(), 1);
  write_to(1001);
  EXPECT_EQ(do_next(), 300);
}

TEST_F(JobQueueTest, WaitsForMartsUnderItThatAreNotDueYet) {
  add_mart(3, {1000});
  add_mart(2, {3}, {3});
  add_mart(1, {2, 1000}, {3, 2});
  write_to(1000);
  EXPECT_EQ(queue.awaited_by(run_of(1), now), TableId{3});
  EXPECT_EQ((Ids{do_next(), do_next(), do_next()}), (Ids{3, 2, 1}));
  EXPECT_EQ(queue.next_due(), kNever);
}

TEST_F(JobQueueTest, SteadyWritesDoNotStarveTheMartsAbove) {
  add_mart(1, {1000});
  add_mart(2, {1}, {1});
  add_mart(3, {2}, {1, 2});
  std::map<int, int> runs;
  for (int turn = 0; turn < 60; ++turn) {
    write_to(1000);
    ++runs[do_next()];
  }
  EXPECT_GE(runs[2], 15);
  EXPECT_GE(runs[3], 15);
}

TEST_F(JobQueueTest, ABlockedJobStepsAsideForLongerEachTime) {
  add_mart(1, {1000});
  add_mart(2, {1, 1000}, {1});
  write_to(1000);
  const Moment wanted_at = now;
  std::vector<Duration> waits;
  for (int tries = 0; tries < 7; ++tries) {
    queue.start(run_of(1), now);
    queue.finish(run_of(1), {JobOutcome::Result::blocked}, now);
    EXPECT_EQ(queue.next(now, 4), run_of(2));
    waits.push_back((queue.next_due(now) - now) / kMillisecond);
    now = queue.next_due(now);
  }
  EXPECT_EQ(waits, (std::vector<Duration>{25, 50, 100, 200, 400, 800, 800}));
  EXPECT_EQ(queue.behind_since(run_of(1)), wanted_at);
}

TEST_F(JobQueueTest, AJobCountsAsBlockedOnlyWhileItsTriesMeetALock) {
  add_mart(1, {1000});
  write_to(1000);
  const auto make_try = [&](JobOutcome::Result result) {
    queue.start(run_of(1), now);
    now += 100 * kMillisecond;
    queue.finish(run_of(1), {result}, now);
  };
  EXPECT_FALSE(queue.is_blocked(run_of(1), now));
  for (int tries = 0; tries < 10; ++tries) {
    make_try(JobOutcome::Result::blocked);
    now = queue.next_due(now);
    EXPECT_TRUE(queue.is_blocked(run_of(1), now + 100 * kMillisecond));
  }
  // No worker was free for the next try.
  EXPECT_FALSE(queue.is_blocked(run_of(1), now + 2 * kSecond));
  make_try(JobOutcome::Result::done);
  EXPECT_FALSE(queue.is_blocked(run_of(1), now));
}

TEST_F(JobQueueTest, FeedsAndChoresHavePlacesOfTheirOwnAndGetATurn) {
  add_mart(1, {1000});
  jobs[{Job::Kind::pull, TableId{50}}] = {1, tables({50}), {}, kLongAgo, true};
  queue.define(jobs, now);
  std::map<int, int> turns;
  for (int turn = 0; turn < 1000; ++turn) {
    write_to(1000);
    queue.want({Job::Kind::tidy, TableId{60}}, now);
    ++turns[do_next()];
  }
  EXPECT_EQ(turns, (std::map<int, int>{{1, 990}, {50, 5}, {60, 5}}));

  write_to(1000);
  queue.want({Job::Kind::tidy, TableId{60}}, now);
  EXPECT_EQ(start_all(1).size(), 3U);
}

TEST_F(JobQueueTest, ACheckThatFindsWorkWantsARun) {
  add_mart(1, {1000});
  const Job check{Job::Kind::check, TableId{1}};
  queue.start(check, now);
  queue.finish(check, {JobOutcome::Result::found_work}, now);
  EXPECT_EQ(queue.next(now, 1), run_of(1));
}

TEST_F(JobQueueTest, NewTermsBeatTheOutcomeOfAJobThatWasUnderWay) {
  add_mart(1, {1000});
  add_mart(2, {1000});
  write_to(1000);
  EXPECT_EQ(start_all(2), (Ids{1, 2}));
  jobs.erase(run_of(2));
  queue.define(jobs, now);
  write_to(1000);
  for (const int mart : {1, 2})
    queue.finish(run_of(mart), {JobOutcome::Result::done, now + 3600 * kSecond}, now);
  EXPECT_EQ(start_all(2), Ids{1});
}

TEST(BackOff, DoublesAfterErrorsAndQuadruplesAfterDeaths) {
  EXPECT_EQ(back_off(Mishap::error, 0, 0), kSecond);
  EXPECT_EQ(back_off(Mishap::error, 3, 0), 8 * kSecond);
  EXPECT_EQ(back_off(Mishap::death, 0, 0), 10 * kSecond);
  EXPECT_EQ(back_off(Mishap::death, 2, 0), 160 * kSecond);
  EXPECT_EQ(back_off(Mishap::error, 0, 600 * kSecond), 600 * kSecond);
  EXPECT_EQ(back_off(Mishap::death, 2'000'000'000, 0), 4096 * kSecond);
}

}  // namespace
}  // namespace late_arrival
