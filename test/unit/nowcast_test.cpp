#include "core/nowcast.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <stdexcept>

#include "days.hpp"

namespace late_arrival {
namespace {

// Each of `dates` dates, `step` days apart from day 0, gets these amounts at ages 0, 1, 2...
std::vector<Arrival> steady_source(int dates, int step, const std::vector<double>& by_age) {
  std::vector<Arrival> arrivals;
  for (int date = 0; date < dates; ++date) {
    for (int age = 0; age < std::ssize(by_age); ++age) {
      if (by_age[age] != 0)
        arrivals.push_back({Day{date * step}, Day{(date + age) * step}, by_age[age]});
    }
  }
  return arrivals;
}

// About 60 sales a day of varied amounts, with a weekly rhythm and a mean delay of 3 days.  Nothing
// is delivered on the first two days of each week.
std::vector<Arrival> random_shop(int days, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<Arrival> arrivals;
  for (int date = 0; date < days; ++date) {
    for (int sales = std::poisson_distribution{date % 7 == 3 ? 120.0 : 50.0}(random); sales > 0;
         --sales) {
      int arrived = date + std::geometric_distribution{0.25}(random);
      arrived += std::max(2 - arrived % 7, 0);
      arrivals.push_back({Day{date}, Day{arrived}, std::lognormal_distribution{3.0, 0.7}(random)});
    }
  }
  return arrivals;
}

// An estimate that is missing fails every comparison.
double expected_in(const Forecast& forecast) { return forecast.expected.value_or(NAN); }
Bounds interval_in(const Forecast& forecast) {
  return forecast.interval.value_or(Bounds{NAN, NAN});
}

Accuracy total_of(const std::vector<Accuracy>& by_age, int ages) {
  Accuracy total;
  for (const Accuracy& age : std::span{by_age}.first(ages)) {
    total = {total.estimates + age.estimates, total.final + age.final,
             total.raw_error + age.raw_error, total.error + age.error,
             total.intervals + age.intervals, total.covered + age.covered};
  }
  return total;
}

TEST(Nowcast, FindsASteadyPatternExactly) {
  for (const int step : {1, 7, 14}) {
    const auto forecasts = nowcast(steady_source(40, step, {0, 20, 50, 30}), {Day{39 * step}});
    ASSERT_EQ(forecasts.size(), 14);
    EXPECT_EQ(forecasts.back().date, Day{39 * step});
    EXPECT_EQ(forecasts[13].so_far, 0);
    EXPECT_EQ(forecasts[12].so_far, 20);
    EXPECT_EQ(forecasts[11].so_far, 70);
    for (const Forecast& forecast : forecasts)
      EXPECT_NEAR(expected_in(forecast), 100, 1e-6) << step;
  }
}

TEST(Nowcast, ExpectsFiguresToFallWhereTheyDo) {
  EXPECT_NEAR(expected_in(nowcast(steady_source(30, 1, {100, -15}), {Day{29}}).back()), 85, 1e-6);
  EXPECT_NEAR(expected_in(nowcast(steady_source(30, 1, {-40, -10}), {Day{29}}).back()), -50, 1e-6);
}

TEST(Nowcast, KnowsHowFarIntoItsWeekTheDayIs) {
  std::vector<Arrival> arrivals;
  for (int week = 0; week < 30; ++week) {
    for (const auto& [days, amount] : {std::pair{1, 10.0}, {4, 60.0}, {9, 30.0}})
      arrivals.push_back({Day{week * 7}, Day{week * 7 + days}, amount});
  }
  for (const auto& [days, so_far] : {std::pair{0, 0.0}, {1, 10.0}, {3, 10.0}, {6, 70.0}}) {
    const Forecast latest = nowcast(arrivals, {Day{29 * 7 + days}}).back();
    EXPECT_EQ(latest.date, Day{29 * 7});
    EXPECT_EQ(latest.so_far, so_far);
    EXPECT_NEAR(expected_in(latest), 100, 1e-6) << days;
  }
}

TEST(Nowcast, FollowsMonthsAndTheirEnds) {
  for (const int before : {0, 1}) {
    std::vector<Arrival> arrivals;
    for (int month = 0; month < 26; ++month) {
      const Day date = add_months(ymd(2022, 1, 1), month) - before;
      arrivals.push_back({date, date + 3, 60});
      arrivals.push_back({date, date + 40, 40});
    }
    const auto forecasts = nowcast(arrivals, {ymd(2024, 3, 2)});
    EXPECT_EQ(forecasts[13].date, ymd(2024, 3, 1) - before);
    EXPECT_EQ(forecasts[12].date, ymd(2024, 2, 1) - before);
    EXPECT_EQ(forecasts[12].so_far, 60);
    EXPECT_NEAR(expected_in(forecasts[12]), 100, 1e-6);
  }
}

TEST(Nowcast, SaysNothingFromTooLittleHistory) {
  EXPECT_TRUE(nowcast({}, {Day{5}}).empty());
  const auto early = nowcast(steady_source(30, 1, {80, 20}), {Day{4}});
  ASSERT_EQ(early.size(), 5);
  EXPECT_EQ(early.back().so_far, 80);
  for (const Forecast& forecast : early) EXPECT_FALSE(forecast.expected || forecast.interval);

  // Rows come for 60 days, so 25 days cannot show where a date ends.
  const std::vector<Arrival> slow = steady_source(200, 1, std::vector<double>(60, 1));
  EXPECT_FALSE(nowcast(slow, {Day{25}}).back().expected);
  const auto later = nowcast(slow, {Day{199}});
  EXPECT_EQ(later.size(), 59);
  EXPECT_NEAR(expected_in(later.back()), 60, 1e-6);

  EXPECT_FALSE(nowcast(steady_source(30, 1, {80, 20}), {Day{500}}).back().expected);
  const auto ages = backtest(steady_source(4, 1, {80, 20}), {Day{99}});
  EXPECT_EQ(std::ranges::count_if(ages, [](const Accuracy& age) { return age.estimates > 0; }), 0);
}

TEST(Nowcast, LearnsNothingFromAFirstLoadOrAMistypedYear) {
  std::vector<Arrival> arrivals = steady_source(20, 1, {80, 20});
  for (int date = -300; date < 0; ++date) arrivals.push_back({Day{date}, Day{0}, 100});
  arrivals.push_back({Day{-36500}, Day{10}, 1});
  arrivals.push_back({Day{36500}, Day{10}, 1});
  const auto forecasts = nowcast(arrivals, {Day{19}});
  EXPECT_EQ(forecasts.back().date, Day{19});
  for (const Forecast& forecast : forecasts) EXPECT_NEAR(expected_in(forecast), 100, 1e-6);
}

TEST(Nowcast, SeesThroughAnOutage) {
  std::vector<Arrival> arrivals = steady_source(90, 1, {80, 20});
  for (Arrival& arrival : arrivals) {
    if (arrival.arrived >= Day{60} && arrival.arrived < Day{64}) arrival.arrived = Day{64};
  }
  for (const int as_of : {63, 66}) {
    const auto forecasts = nowcast(arrivals, {Day{as_of}});
    ASSERT_FALSE(forecasts.empty());
    for (const Forecast& forecast : forecasts)
      EXPECT_NEAR(expected_in(forecast), 100, 1e-6) << as_of << " " << forecast.date;
  }
}

TEST(Nowcast, DoesNotTakeHalfADayForAWholeOne) {
  for (const double part : {0.0, 0.3, 0.7, 1.0}) {
    std::vector<Arrival> arrivals = steady_source(50, 1, {80, 20});
    for (Arrival& arrival : arrivals) arrival.amount *= arrival.arrived == Day{49} ? part : 1;
    const auto forecasts = nowcast(arrivals, {.as_of = Day{49}, .is_unfinished = true});
    EXPECT_EQ(forecasts.back().so_far, 80 * part);
    for (const Forecast& forecast : forecasts)
      EXPECT_NEAR(expected_in(forecast), 100, 1e-6) << part << " " << forecast.date;
  }
}

TEST(Nowcast, KeepsTheFigureWhereRevisionsGoEitherWay) {
  std::mt19937 random{7};
  std::vector<Arrival> arrivals;
  for (int date = 0; date < 300; ++date) {
    arrivals.push_back({Day{date}, Day{date}, 1000});
    arrivals.push_back({Day{date}, Day{date + 1}, std::normal_distribution{0.0, 50.0}(random)});
  }
  const Accuracy newest = backtest(arrivals, {Day{300}}).front();
  EXPECT_LT(newest.error, newest.raw_error * 1.05);
}

TEST(Nowcast, AFreakAmountSpoilsNoForecast) {
  std::vector<Arrival> arrivals = steady_source(90, 1, {50, 30, 20});
  arrivals.push_back({Day{60}, Day{70}, 1e6});
  // A typing mistake, and its correction.
  arrivals.push_back({Day{65}, Day{68}, 5000});
  arrivals.push_back({Day{65}, Day{72}, -5000});
  for (const int as_of : {73, 74, 81}) {
    const auto forecasts = nowcast(arrivals, {Day{as_of}});
    ASSERT_FALSE(forecasts.empty());
    for (const Forecast& forecast : forecasts)
      EXPECT_NEAR(expected_in(forecast), forecast.date == Day{60} ? 1e6 + 100 : 100, 1e-6) << as_of;
  }
}

TEST(Nowcast, BelievesALastingJump) {
  std::vector<Arrival> arrivals = steady_source(90, 1, {50, 30, 20});
  for (Arrival& arrival : arrivals) arrival.amount *= arrival.date >= Day{60} ? 10 : 1;
  EXPECT_NEAR(expected_in(nowcast(arrivals, {Day{66}}).back()), 1000, 50);
}

TEST(Nowcast, FollowsTheFirstWorkingDayOfEachMonth) {
  std::vector<Arrival> arrivals;
  for (int month = 0; month < 26; ++month) {
    const Day first = add_months(ymd(2022, 4, 1), month);
    const Day date =
        first - first_of(Bucket::week, first) < 5 ? first : last_of(Bucket::week, first) + 1;
    arrivals.push_back({date, date + 1, 60});
    arrivals.push_back({date, date + 50, 40});
  }
  const Forecast latest = nowcast(arrivals, {ymd(2023, 10, 10)}).back();
  EXPECT_EQ(latest.date, ymd(2023, 10, 2));
  EXPECT_NEAR(expected_in(latest), 100, 1e-6);
}

TEST(Nowcast, ABadAmountSpoilsOnlyItsDate) {
  std::vector<Arrival> arrivals = steady_source(60, 1, {80, 20});
  arrivals.push_back({Day{57}, Day{58}, NAN});
  const auto forecasts = nowcast(arrivals, {Day{59}});
  EXPECT_TRUE(std::isnan(forecasts[11].so_far));
  EXPECT_FALSE(forecasts[11].expected);
  EXPECT_NEAR(expected_in(forecasts.back()), 100, 1e-6);
}

TEST(Nowcast, UsesNothingAfterItsDay) {
  const std::vector<Arrival> all = random_shop(120, 1);
  for (const int as_of : {15, 50, 101}) {
    std::vector<Arrival> known = all;
    std::erase_if(known, [&](const Arrival& arrival) { return arrival.arrived > Day{as_of}; });
    const auto with = nowcast(all, {Day{as_of}});
    const auto without = nowcast(known, {Day{as_of}});
    ASSERT_EQ(with.size(), without.size());
    for (std::size_t i = 0; i < with.size(); ++i)
      EXPECT_EQ(with[i].expected, without[i].expected) << as_of;
  }
}

TEST(Nowcast, HasNoUnit) {
  const std::vector<Arrival> arrivals = random_shop(100, 2);
  const auto plain = nowcast(arrivals, {Day{99}});
  for (const double factor : {100.0, 1e-9, 3e150}) {
    std::vector<Arrival> scaled = arrivals;
    for (Arrival& arrival : scaled) arrival.amount *= factor;
    const auto forecasts = nowcast(scaled, {Day{99}});
    ASSERT_EQ(forecasts.size(), plain.size());
    for (std::size_t i = 0; i < plain.size(); ++i) {
      EXPECT_NEAR(expected_in(forecasts[i]) / factor, expected_in(plain[i]), 1e-7);
      EXPECT_NEAR(interval_in(forecasts[i]).high / factor, interval_in(plain[i]).high, 1e-7);
    }
  }
}

TEST(Nowcast, IntervalsWidenWithTheLevelAndStartAtWhatHasCome) {
  const std::vector<Arrival> arrivals = random_shop(100, 3);
  double width = 0;
  for (const double level : {0.01, 0.5, 0.8, 0.99, 0.999999}) {
    const Forecast latest = nowcast(arrivals, {Day{95}, level}).back();
    const auto [low, high] = interval_in(latest);
    EXPECT_LE(latest.so_far, low);
    EXPECT_LE(low, expected_in(latest));
    EXPECT_GT(high - low, width);
    width = high - low;
  }
}

TEST(Backtest, IntervalsHoldAboutTheirLevel) {
  const std::vector<Arrival> arrivals = random_shop(250, 4);
  for (const double level : {0.5, 0.8, 0.95}) {
    const Accuracy week = total_of(backtest(arrivals, {Day{249}, level}), 7);
    EXPECT_NEAR(static_cast<double>(week.covered) / static_cast<double>(week.intervals), level,
                0.06);
    EXPECT_LT(week.error, week.raw_error / 3);
  }
}

TEST(Backtest, ComparesTheForecastsThatWouldHaveBeenMade) {
  // All delays are under four days, so the last dates have settled.
  std::vector<Arrival> arrivals = random_shop(70, 5);
  std::erase_if(arrivals,
                [](const Arrival& arrival) { return arrival.arrived - arrival.date > 3; });
  arrivals.push_back({Day{69}, Day{80}, 0});
  std::map<Day, double> finals;
  for (const Arrival& arrival : arrivals) finals[arrival.date] += arrival.amount;

  Accuracy replayed;
  for (int day = 0; day < 70; ++day) {
    const auto forecasts = nowcast(arrivals, {Day{day}});
    if (forecasts.empty() || !forecasts.back().expected) continue;
    ++replayed.estimates;
    replayed.raw_error += std::abs(forecasts.back().so_far - finals[Day{day}]);
    replayed.error += std::abs(expected_in(forecasts.back()) - finals[Day{day}]);
  }
  const Accuracy newest = backtest(arrivals, {Day{99}}).front();
  EXPECT_GT(newest.estimates, 50);
  EXPECT_EQ(newest.estimates, replayed.estimates);
  EXPECT_NEAR(newest.raw_error, replayed.raw_error, 1e-6);
  EXPECT_NEAR(newest.error, replayed.error, 1e-6);
}

TEST(Nowcast, CanBeInterrupted) {
  const ForecastOptions options{Day{29}, 0.8, [] { throw std::runtime_error{"cancelled"}; }};
  EXPECT_THROW(nowcast(steady_source(30, 1, {1}), options), std::runtime_error);
  EXPECT_THROW(backtest(steady_source(30, 1, {1}), options), std::runtime_error);
}

TEST(History, OneEmptiedDateIsNoPurge) {
  const std::vector<Arrival> arrivals{
      {Day{0}, Day{2}, 1}, {Day{0}, Day{3}, -1}, {Day{1}, Day{2}, 80}, {Day{1}, Day{3}, -1}};
  EXPECT_EQ(history_by(Day{3}, arrivals).size(), 4);
}

TEST(History, LeavesOutWhatWasPurged) {
  // Each date is deleted after 20 days, half in the evening and half on the next morning.
  std::vector<double> by_age(22);
  by_age[0] = 0.1;
  by_age[1] = 0.2;
  by_age[20] = by_age[21] = -0.15;
  const std::vector<Arrival> history = history_by(Day{49}, steady_source(50, 1, by_age));
  EXPECT_EQ(std::ranges::min(history, {}, &Arrival::date).date, Day{30});
  EXPECT_NEAR(expected_in(nowcast(history, {Day{49}}).back()), 0.3, 1e-9);
  EXPECT_EQ(history_by(Day{19}, steady_source(50, 1, by_age)).size(), 39);
}

}  // namespace
}  // namespace late_arrival
