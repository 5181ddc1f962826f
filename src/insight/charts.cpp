#include "insight/charts.hpp"

#include <cmath>
#include <set>

#include "core/labels.hpp"
#include "core/periods.hpp"
#include "insight/bar_chart.hpp"

namespace late_arrival::insight {
namespace {

template <typename Daily>
std::vector<Day> days_of(const std::vector<Daily>& series) {
  std::vector<Day> days;
  days.reserve(series.size());
  for (const Daily& daily : series) days.push_back(daily.day);
  return days;
}

// Each tooltip begins with the name of the bar's days.  Under the bar, two dates take two lines.
std::vector<Bar> bars_for(const TimeAxis& axis) {
  std::vector<Bar> bars;
  for (const DayRange days : axis.bars()) {
    Bar& bar = bars.emplace_back(Bar{label::days(days), label::days(days)});
    if (days.first == days.last || label::bucket_of(days)) continue;
    bar.label = label::date(days.first);
    bar.label_continued = "to " + label::day_and_month(days.last);
  }
  return bars;
}

std::string grouping(const TimeAxis& axis, std::string_view of_what) {
  if (!axis.bucket()) {
    return axis.periods_in_bar() == 1 ? "by period"
                                      : fmt::format("{} periods to a bar", axis.periods_in_bar());
  }
  return fmt::format("by {} of {}{}", label::name_of(*axis.bucket()), of_what,
                     axis.skips_empty() ? ", leaving out empty ones" : "");
}

Html figure(const std::string& title, const std::string& caption, const std::vector<Bar>& bars,
            std::string (*tick_label)(double)) {
  return Html{"<figure><figcaption><b>{}</b> {}</figcaption>{}</figure>\n", title, caption,
              bar_chart(fmt::format("{}: {}", title, caption), bars, tick_label)};
}

double share(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// The longest lag of each bar.  Bars widen with the lag, and none mixes late with on time.
std::set<std::int64_t> lag_limits(const SourceFigures& source) {
  const std::int64_t longest = source.lags.counts().rbegin()->first;
  std::set<std::int64_t> limits{0, 1, 2, 3, 4, 5, 6, 7, 14, 30, 90, 365, source.late_after};
  if (longest > *limits.rbegin()) limits.insert(longest);
  limits.erase(std::next(limits.lower_bound(std::max<std::int64_t>(longest, 7))), limits.end());
  return limits;
}

}  // namespace

Html late_rate_chart(const SourceFigures& source) {
  const TimeAxis axis{days_of(source.writes)};
  std::vector<Bar> bars = bars_for(axis);
  std::vector<DailyWrites> sums(bars.size());
  for (const DailyWrites& writes : source.writes) {
    DailyWrites& sum = sums[axis.index_of(writes.day)];
    sum.all += writes.all;
    sum.late += writes.late;
  }
  for (std::size_t i = 0; i < bars.size(); ++i) {
    Bar& bar = bars[i];
    bar.high = share(sums[i].late, sums[i].all);
    bar.style = "late";
    bar.tooltip += fmt::format(": {} late of {} ({})", label::whole(sums[i].late),
                               label::count(sums[i].all, "write"), label::percent(bar.high));
  }
  return figure("Late rate", grouping(axis, "arrival"), bars, label::percent);
}

Html lag_chart(const SourceFigures& source) {
  const auto& counts = source.lags.counts();
  std::vector<Bar> bars;
  std::int64_t first = 0;
  auto next = counts.begin();
  for (const std::int64_t last : lag_limits(source)) {
    std::int64_t writes = 0;
    for (; next != counts.end() && next->first <= last; ++next) writes += next->second;

    const std::string range =
        first == last ? fmt::format("{}", last) : fmt::format("{}-{}", first, last);
    const double part = share(writes, source.lags.total());
    bars.push_back(
        {first < last ? fmt::format("{}+", first) : range,
         fmt::format("Lag {}: {} ({})", range, label::count(writes, "write"), label::percent(part)),
         part, 0, first > source.late_after ? "late" : "plain"});
    first = last + 1;
  }
  return figure("Lag in days",
                fmt::format("median {}, 99% within {}", source.lags.covering(0.5).value(),
                            source.lags.covering(0.99).value()),
                bars, label::percent);
}

Html outlook_chart(const Outlook& outlook) {
  double largest = 0;
  for (const Forecast& forecast : outlook.forecasts)
    largest = std::max(largest, std::abs(forecast.expected.value_or(forecast.so_far)));
  // Decimals of an estimate are only worth showing while the figures are small.
  const auto number = [&](double value) {
    if (largest < 100) return label::decimal(value, largest < 10 ? 2 : 1);
    return std::abs(value) < 1e15 ? label::whole(std::llround(value)) : label::compact(value);
  };

  std::vector<Bar> bars;
  double to_come = 0;
  for (const auto& [date, so_far, expected, interval] : outlook.forecasts) {
    std::string tooltip = fmt::format("{}: {} so far", label::date(date), number(so_far));
    if (expected) tooltip += fmt::format(", {} expected", number(*expected));
    if (interval)
      tooltip += fmt::format(" ({} to {})", number(interval->low), number(interval->high));
    bars.push_back({label::day_and_month(date), tooltip, std::max(so_far, 0.0),
                    std::min(so_far, 0.0), "plain", "", expected, interval});
    to_come += expected.value_or(so_far) - so_far;
  }
  std::string caption = fmt::format("as of {}: ", label::date(outlook.as_of));
  if (std::ranges::none_of(bars, [](const Bar& bar) { return bar.expected.has_value(); })) {
    caption += "too little history for a forecast";
  } else {
    caption += fmt::format("expected to {} by {} in all", to_come < 0 ? "fall" : "grow",
                           number(std::abs(to_come)));
  }
  return figure(outlook.measure.empty() ? "Rows" : outlook.measure, caption, bars, label::compact);
}

Html impact_chart(const std::string& measure, const MeasureImpact& impact, const Outline& outline) {
  const std::vector<Day> days = days_of(impact.days);
  const TimeAxis axis =
      outline.periods.are_long() ? TimeAxis{days, outline.periods} : TimeAxis{days};
  std::vector<Bar> bars = bars_for(axis);
  std::vector<DailyImpact> sums(bars.size());
  for (const DailyImpact& daily : impact.days) {
    DailyImpact& sum = sums[axis.index_of(daily.day)];
    sum.increase = sum.increase + daily.increase;
    sum.decrease = sum.decrease + daily.decrease;
  }
  const label::NumberStyle style = outline.measures.style(measure);
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const auto& [day, increase, decrease] = sums[i];
    bars[i].high = increase.roughly();
    bars[i].low = decrease.roughly();
    bars[i].tooltip += fmt::format(": up {}, down {}, net {}", style.plain(increase.digits),
                                   style.plain((Amount{} - decrease).digits),
                                   style.change((increase + decrease).digits));
  }
  std::string caption = fmt::format("net {}", style.change(impact.net.digits));
  if (!style.shows_as_zero(impact.undated_net.digits))
    caption += fmt::format(" ({} undated)", style.change(impact.undated_net.digits));
  return figure(measure, fmt::format("{}, {}", caption, grouping(axis, "business date")), bars,
                label::compact);
}

}  // namespace late_arrival::insight
