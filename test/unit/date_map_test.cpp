#include "core/date_map.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>
#include <stdexcept>
#include <vector>

#include "days.hpp"

namespace late_arrival {
namespace {

// The model: what each step's definition says that one date may become.  It follows an unbounded
// window only so far, so it holds some of the true dates, and all of them when nothing is open.
using Dates = std::set<BusinessDate>;
constexpr std::int64_t kReach = 20;

Dates span(Day first, Day last) {
  Dates dates;
  for (Day day = first; day <= last; day = day + 1) dates.insert(day);
  return dates;
}

Dates any_date() {
  Dates dates = span(ymd(2024, 2, 27), ymd(2024, 3, 2));
  dates.insert({std::nullopt, ymd(1990, 1, 1), ymd(2050, 12, 31)});
  return dates;
}

Dates targets(step::AddDays add, BusinessDate date) {
  return date ? span(*date + add.least, *date + add.most) : Dates{date};
}

Dates targets(step::AddMonths add, BusinessDate date) {
  return {date ? add_months(*date, add.months) : date};
}

Dates targets(step::Truncate truncate, BusinessDate date) {
  return {date ? first_of(truncate.bucket, *date) : date};
}

Dates targets(step::Spread spread, BusinessDate date) {
  const bool unbounded = !spread.earlier || !spread.later;
  if (!date) return unbounded ? any_date() : Dates{date};
  Dates dates =
      span(*date - spread.earlier.value_or(kReach), *date + spread.later.value_or(kReach));
  if (unbounded) dates.insert(std::nullopt);
  return dates;
}

Dates targets(step::SpreadInBucket spread, BusinessDate date) {
  if (!date) return {date};
  return span(spread.earlier ? first_of(spread.bucket, *date) : *date,
              spread.later ? last_of(spread.bucket, *date) : *date);
}

Dates targets(step::ParseKey /*parse*/, BusinessDate date) {
  return date ? Dates{date} : any_date();
}

// Calendars and the steps that serve finality have tests of their own, below.
Dates targets(const step::LookUp& /*calendar*/, BusinessDate /*date*/) {
  throw std::logic_error{"not modelled"};
}
Dates targets(step::Lasts /*lasts*/, BusinessDate /*date*/) {
  throw std::logic_error{"not modelled"};
}
Dates targets(const step::Formula& /*formula*/, BusinessDate /*date*/) {
  throw std::logic_error{"not modelled"};
}

Dates targets(const std::vector<Step>& steps, BusinessDate source) {
  Dates dates{source};
  for (const Step& step : steps) {
    Dates next;
    for (const BusinessDate date : dates) {
      next.merge(std::visit([&](const auto& kind) { return targets(kind, date); }, step));
    }
    dates = std::move(next);
  }
  return dates;
}

DateMap map_of(const std::vector<Step>& steps) {
  DateMap map;
  for (const Step& step : steps) map = map.then({step});
  return map;
}

const std::vector<Step> kBoundedSteps{
    step::AddDays{3, 3},
    step::AddDays{-1, 1},
    step::AddDays{-9, -8},
    step::AddMonths{1},
    step::AddMonths{-1},
    step::AddMonths{12},
    step::Truncate{Bucket::day},
    step::Truncate{Bucket::week},
    step::Truncate{Bucket::month},
    step::Truncate{Bucket::quarter},
    step::Truncate{Bucket::year},
    step::Spread{0, 6},
    step::Spread{2, 1},
    step::SpreadInBucket{Bucket::month, false, true},
    step::SpreadInBucket{Bucket::week, true, false},
    step::SpreadInBucket{Bucket::week, true, true},
};

const std::vector<Step> kOpenSteps{step::Spread{0, std::nullopt}, step::Spread{std::nullopt, 1},
                                   step::Spread{}, step::ParseKey{}};

// A leap day, short and long months, and the turn of a year.
const Dates kSources = span(ymd(2023, 12, 20), ymd(2024, 4, 5));

TEST(DateMap, WithoutStepsIsTheIdentity) {
  const DateSet dates = with_undated(set_of({{Day{1}, Day{3}}, {Day{9}, kOpenEnd}}));
  EXPECT_EQ(DateMap{}.image(dates), dates);
  EXPECT_EQ(DateMap{}.preimage(dates), dates);
}

TEST(DateMap, AMonthlyMartReadsWholeMonths) {
  const DateMap monthly{step::Truncate{Bucket::month}};
  const DateSet months = monthly.image(set_of({{ymd(2024, 1, 31), ymd(2024, 2, 1)}}));
  EXPECT_EQ(months.listed_dates(), (std::vector<BusinessDate>{ymd(2024, 1, 1), ymd(2024, 2, 1)}));
  EXPECT_EQ(monthly.preimage(months), set_of({{ymd(2024, 1, 1), ymd(2024, 2, 29)}}));
  EXPECT_TRUE(monthly.preimage(DateSet{ymd(2024, 1, 2)}).empty());
}

TEST(DateMap, TheEndOfAShortMonthReceivesSeveralDays) {
  EXPECT_EQ(DateMap{step::AddMonths{1}}.preimage(DateSet{ymd(2023, 2, 28)}),
            set_of({{ymd(2023, 1, 28), ymd(2023, 1, 31)}}));
}

TEST(DateMap, ARunningTotalAffectsLaterDaysAndReadsEarlierOnes) {
  const DateMap running{step::Spread{0, std::nullopt}};
  EXPECT_EQ(running.image(DateSet{Day{3}}), with_undated(set_of({{Day{3}, kOpenEnd}})));
  EXPECT_EQ(running.preimage(DateSet{Day{3}}), with_undated(set_of({{kOpenStart, Day{3}}})));
  EXPECT_TRUE(running.image(DateSet{std::nullopt}).is_everything());
}

TEST(DateMap, StepsApplyInOrder) {
  const DateMap shift{step::AddDays{1, 1}};
  const DateMap monthly{step::Truncate{Bucket::month}};
  const DateSet last_of_january{ymd(2024, 1, 31)};
  EXPECT_EQ(shift.then(monthly).image(last_of_january), DateSet{ymd(2024, 2, 1)});
  EXPECT_EQ(monthly.then(shift).image(last_of_january), DateSet{ymd(2024, 1, 2)});
}

TEST(DateMap, ARunningTotalEndsWithItsBucket) {
  const DateMap map{step::Truncate{Bucket::month}, step::Truncate{Bucket::quarter},
                    step::Spread{0, std::nullopt}};
  EXPECT_EQ(map.last_day_feeding(ymd(2024, 4, 1), Overlap::counts), ymd(2024, 6, 30));
  EXPECT_FALSE(map.looks_ahead_without_bound());
  EXPECT_EQ(map.coarsest_bucket(), Bucket::quarter);
  EXPECT_TRUE(map.spreads());

  EXPECT_EQ(DateMap{}.last_day_feeding(Day{7}, Overlap::counts), Day{7});
  EXPECT_EQ(DateMap{}.coarsest_bucket(), Bucket::day);
  EXPECT_FALSE(DateMap{step::Truncate{Bucket::year}}.spreads());
}

TEST(DateMap, NothingMapsToNothingAndEverythingToEverything) {
  for (const auto* steps : {&kBoundedSteps, &kOpenSteps}) {
    for (const Step& step : *steps) {
      EXPECT_TRUE(DateMap{step}.image({}).empty());
      EXPECT_TRUE(DateMap{step}.preimage({}).empty());
      EXPECT_TRUE(DateMap{step}.image(DateSet::everything()).is_everything());
      EXPECT_TRUE(DateMap{step}.preimage(DateSet::everything()).is_everything());
    }
  }
}

TEST(DateMap, OneBoundedStepHasAnExactImage) {
  for (const Step& step : kBoundedSteps) {
    for (const BusinessDate source : kSources) {
      DateSet expected;
      for (const BusinessDate date : targets({step}, source)) expected.add(date);
      ASSERT_EQ(DateMap{step}.image(DateSet{source}), expected) << "step kind " << step.index();
    }
  }
}

TEST(DateMap, ImageAndPreimageOfOneBoundedStepAgree) {
  for (const Step& step : kBoundedSteps) {
    // The preimage of a day that a shorter month lacks holds that month's last day.
    if (std::holds_alternative<step::AddMonths>(step)) continue;
    const DateMap map{step};
    for (const BusinessDate mart_date : kSources) {
      const DateSet preimage = map.preimage(DateSet{mart_date});
      for (const BusinessDate source : kSources) {
        ASSERT_EQ(preimage.contains(source), targets({step}, source).contains(mart_date))
            << "step kind " << step.index() << ": " << DateSet{source} << DateSet{mart_date};
      }
    }
  }
}

// Each check also widens its argument, since a range is mapped by its ends and not day by day.
TEST(DateMap, ChainsNeverLoseADate) {
  std::vector<Step> all_steps = kBoundedSteps;
  all_steps.insert(all_steps.end(), kOpenSteps.begin(), kOpenSteps.end());
  std::vector<BusinessDate> sources{kSources.begin(), kSources.end()};
  sources.insert(sources.end(), 10, std::nullopt);

  std::mt19937 random{3};
  const auto pick = [&](const auto& items) { return items[random() % items.size()]; };
  const auto around = [&](BusinessDate date) {
    if (!date) return DateSet{date};
    const std::vector<std::int64_t> widths{0, 0, 1, 3, 40, 50'000, 5'000'000'000};
    return DateSet{DayRange{*date - pick(widths), *date + pick(widths)}};
  };

  for (int round = 0; round < 3000; ++round) {
    std::vector<Step> steps(1 + random() % 3);
    for (Step& step : steps) step = pick(all_steps);
    const DateMap map = map_of(steps);
    const BusinessDate source = pick(sources);
    const DateSet image = map.image(around(source));
    for (const BusinessDate mart_date : targets(steps, source)) {
      ASSERT_TRUE(image.contains(mart_date)) << "round " << round << ": " << DateSet{mart_date};
      ASSERT_TRUE(map.preimage(around(mart_date)).contains(source))
          << "round " << round << ": " << DateSet{source} << DateSet{mart_date};
    }
  }
}

TEST(DateMap, ShiftingBackReachesEveryDayThatWasShifted) {
  const DateMap shift{step::AddMonths{1}, step::AddDays{-2, 1}, step::AddMonths{-14}};
  const DateMap back = shift.shifted_back().value_or(DateMap{});
  for (Day day = ymd(2023, 1, 1); day <= ymd(2024, 12, 31); day = day + 1) {
    for (const BusinessDate shifted : shift.image(DateSet{day}).listed_dates()) {
      EXPECT_TRUE(back.image(DateSet{shifted}).contains(day)) << day;
      EXPECT_TRUE(back.preimage(DateSet{day}).contains(shifted)) << day;
    }
  }
  EXPECT_FALSE(DateMap{step::Truncate{Bucket::week}}.shifted_back());
}

TEST(DateMap, NominalDropsWindowsAndDoubtButKeepsShifts) {
  const DateMap map{step::AddDays{-1, 1}, step::AddDays{5, 5}, step::Truncate{Bucket::month},
                    step::Spread{0, std::nullopt}, step::SpreadInBucket{Bucket::year, true, true}};
  EXPECT_EQ(map.nominal().image(DateSet{ymd(2024, 2, 25)}), DateSet{ymd(2024, 3, 1)});
  EXPECT_EQ(map.nominal().last_day_feeding(ymd(2024, 3, 1), Overlap::counts), ymd(2024, 3, 26));
}

Day last_day(const DateMap& map, Day date, Overlap overlap = Overlap::counts) {
  return map.last_day_feeding(date, overlap);
}

TEST(DateMap, ADateIsFedByTheDaysThatShiftsAndWindowsBringToIt) {
  const Day date = ymd(2024, 3, 12);
  EXPECT_EQ(last_day({step::AddDays{-7, -7}}, date), ymd(2024, 3, 19));
  EXPECT_EQ(last_day({step::AddDays{30, 30}}, date), date);
  EXPECT_EQ(last_day({step::Spread{3, 3}}, date), ymd(2024, 3, 15));
  EXPECT_EQ(last_day({step::SpreadInBucket{Bucket::month, true, true}}, date), ymd(2024, 3, 31));
  EXPECT_EQ(last_day({step::SpreadInBucket{Bucket::month, false, true}}, date), date);

  const DateMap remaining{step::Spread{std::nullopt, 0}};
  EXPECT_EQ(last_day(remaining, date), date);
  EXPECT_TRUE(remaining.looks_ahead_without_bound());
}

TEST(DateMap, ADeclaredPeriodEndsTheDayBeforeTheNext) {
  EXPECT_EQ(last_day({step::Lasts{{1, 0}}}, ymd(2024, 2, 1)), ymd(2024, 2, 29));
  EXPECT_EQ(last_day({step::Lasts{{1, 0}}}, ymd(2024, 2, 26)), ymd(2024, 3, 25));
  EXPECT_EQ(last_day({step::Lasts{{0, 28}}}, ymd(2024, 1, 1)), ymd(2024, 1, 28));
  EXPECT_EQ(last_day({step::Lasts{{0, 1}}}, ymd(2024, 1, 1)), ymd(2024, 1, 1));
}

step::Formula formula(BusinessDate (*date_of)(Day)) {
  return {[=](Day day) { return step::Formula::Dates{date_of(day), date_of(day)}; }};
}

TEST(DateMap, AFormulaShowsItsPeriodsByBeingEvaluated) {
  const DateMap decade{formula([](Day day) -> BusinessDate {
    return from_civil({to_civil(day).year / 10 * 10, 1, 1});
  })};
  EXPECT_EQ(last_day(decade, ymd(2020, 1, 1)), ymd(2029, 12, 31));
  EXPECT_TRUE(decade.preimage(DateSet{ymd(2021, 1, 1)}).empty());
  EXPECT_EQ(decade.image(DateSet{ymd(2021, 1, 1)}), DateSet{ymd(2020, 1, 1)});

  const DateMap three_years_back{
      formula([](Day day) -> BusinessDate { return add_months(day, -36); })};
  EXPECT_EQ(last_day(three_years_back, ymd(2021, 3, 12)), ymd(2024, 3, 12));

  const DateMap capped{
      formula([](Day day) -> BusinessDate { return std::min(day, ymd(2024, 1, 1)); })};
  EXPECT_EQ(last_day(capped, ymd(2023, 12, 31)), ymd(2023, 12, 31));
  EXPECT_EQ(last_day(capped, ymd(2024, 1, 1)), kOpenEnd);
}

TEST(DateMap, TheFirstHoursOfTheNextDayCountOnlyIfAskedTo) {
  const DateMap ends_at_four{step::Formula{[](Day day) {
    return step::Formula::Dates{day - 1, day};
  }}};
  EXPECT_EQ(last_day(ends_at_four, ymd(2024, 3, 31), Overlap::counts), ymd(2024, 4, 1));
  EXPECT_EQ(last_day(ends_at_four, ymd(2024, 3, 31), Overlap::is_ignored), ymd(2024, 3, 31));
}

TEST(DateMap, ACalendarGivesEachPeriodItsDays) {
  const Day first = ymd(2024, 1, 1);
  const Day second = ymd(2024, 1, 29);
  std::vector<step::LookUp::Pair> pairs{{ymd(2024, 3, 1), std::nullopt}};
  for (int i = 55; i >= 0; --i) pairs.emplace_back(first + i, i < 28 ? first : second);
  const DateMap fiscal{step::LookUp::of(pairs)};

  EXPECT_EQ(fiscal.image(DateSet{ymd(2024, 1, 28)}), DateSet{first});
  EXPECT_EQ(fiscal.image(DateSet{ymd(2024, 3, 1)}), DateSet{std::nullopt});
  EXPECT_TRUE(fiscal.image(DateSet{ymd(2024, 2, 26)}).empty());
  EXPECT_EQ(fiscal.preimage(DateSet{second}), (DateSet{DayRange{second, ymd(2024, 2, 25)}}));
  EXPECT_EQ(last_day(fiscal, first), ymd(2024, 1, 28));
}

TEST(DateMap, AShiftByMonthsIsARangeOfDays) {
  const DateMap back{step::AddMonths{-2}, step::AddDays{1, 1}};
  const step::AddDays days = back.as_shift().value_or(step::AddDays{0, 0});
  EXPECT_EQ(days.least, -61);
  EXPECT_EQ(days.most, -55);
  EXPECT_FALSE(DateMap{step::Truncate{Bucket::month}}.as_shift());
}

}  // namespace
}  // namespace late_arrival
