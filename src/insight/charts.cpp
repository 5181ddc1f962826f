#include "insight/charts.hpp"

#include <set>

#include "core/labels.hpp"
#include "core/periods.hpp"
#include "insight/bar_chart.hpp"

namespace late_arrival::insight {
namespace {

template <typename Daily>
Periods periods_of(const std::vector<Daily>& series) {
  std::vector<Day> days;
  days.reserve(series.size());
  for (const Daily& daily : series) days.push_back(daily.day);
  return Periods{days};
}

std::vector<Bar> bars_for(const Periods& periods) {
  std::vector<Bar> bars;
  for (const Day start : periods.starts()) {
    bars.push_back({label::period(periods.bucket(), start), {}});
  }
  return bars;
}

std::string grouping(const Periods& periods, std::string_view of_what) {
  return fmt::format("by {} of {}{}", label::name_of(periods.bucket()), of_what,
                     periods.skips_empty() ? ", leaving out empty ones" : "");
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
  const Periods periods = periods_of(source.writes);
  std::vector<Bar> bars = bars_for(periods);
  std::vector<DailyWrites> sums(bars.size());
  for (const DailyWrites& writes : source.writes) {
    DailyWrites& sum = sums[periods.index_of(writes.day)];
    sum.all += writes.all;
    sum.late += writes.late;
  }
  for (std::size_t i = 0; i < bars.size(); ++i) {
    Bar& bar = bars[i];
    bar.high = share(sums[i].late, sums[i].all);
    bar.style = "late";
    bar.tooltip = fmt::format("{}: {} late of {} ({})", bar.label,
                              label::amount(static_cast<double>(sums[i].late)),
                              label::count(sums[i].all, "write"), label::percent(bar.high));
  }
  return figure("Late rate", grouping(periods, "arrival"), bars, label::percent);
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

Html impact_chart(const MeasureImpact& impact) {
  const Periods periods = periods_of(impact.days);
  std::vector<Bar> bars = bars_for(periods);
  double net = impact.undated_net;
  for (const DailyImpact& daily : impact.days) {
    Bar& bar = bars[periods.index_of(daily.day)];
    bar.high += daily.increase;
    bar.low += daily.decrease;
    net += daily.increase + daily.decrease;
  }
  for (Bar& bar : bars) {
    bar.tooltip = fmt::format("{}: up {}, down {}, net {}", bar.label, label::amount(bar.high),
                              label::amount(-bar.low), label::signed_amount(bar.high + bar.low));
  }
  std::string caption = fmt::format("net {}", label::signed_amount(net));
  if (impact.undated_net != 0)
    caption += fmt::format(" ({} undated)", label::signed_amount(impact.undated_net));
  return figure(impact.measure, fmt::format("{}, {}", caption, grouping(periods, "business date")),
                bars, label::compact);
}

}  // namespace late_arrival::insight
