#include "insight/page.hpp"

#include <algorithm>

#include "core/labels.hpp"
#include "insight/charts.hpp"
#include "insight/status_calendar.hpp"

namespace late_arrival::insight {
namespace {

constexpr Html::Verbatim kStyle{R"(
*{box-sizing:border-box}
body{max-width:1040px;margin:0 auto;padding:24px;color:#1c2733;background:#fff;
 font:14px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}
h1{margin:0;font-size:26px}
h2{margin:26px 0 4px;padding-top:14px;border-top:1px solid #dde3ea;font-size:17px}
p{margin:2px 0 10px;color:#566473}
b{color:#1c2733}
.problem{padding:8px 12px;border-left:4px solid #c0302b;background:#fcefee;color:#1c2733}
.empty{padding:12px;border-radius:6px;background:#f4f6f9}
dl{display:grid;grid-template-columns:repeat(auto-fit,minmax(130px,1fr));gap:10px;margin:16px 0 0}
dl div{padding:10px 14px;border-radius:6px;background:#f4f6f9}
dt,figcaption{color:#566473}
dd{margin:0;font-size:24px;font-weight:600}
dl .alarm{background:#fcefee;color:#c0302b}
.charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(400px,100%),1fr));gap:12px 32px}
figure{margin:0 0 8px;break-inside:avoid}
svg{display:block;width:100%}
text{font-size:11px;fill:#566473}
.year{font-size:13px;font-weight:600;fill:#1c2733}
.calendar{min-width:720px;margin-bottom:8px;break-inside:avoid}
.scroll{overflow-x:auto}
.legend{display:flex;flex-wrap:wrap;gap:4px 18px;margin:6px 0 12px;padding:0;color:#566473}
.legend li{display:flex;align-items:center;gap:5px}
.legend svg{width:16px}
.grid{stroke:#e8ecf1}.axis{stroke:#8b98a7}
.slot{fill:transparent}g:hover>.slot{fill:#1c273312}
.plain{fill:#3f76b5}.late{fill:#e08a1e}.down{fill:#8a5aa8}
.blank{fill:#f4f6f9}.provisional{fill:#f6d9a0}.complete{fill:#6cc0a4}.final{fill:#9dbbe0}
.held{fill:#c0302b}.pending{stroke:#1c2733;stroke-width:1.5}
.restated{fill:#1c2733}.cross{stroke:#fff;stroke-width:1.6}
table{width:100%;min-width:640px;margin-bottom:8px;border-collapse:collapse;
 font-variant-numeric:tabular-nums}
th,td{padding:5px 16px 5px 0;border-bottom:1px solid #e8ecf1;text-align:left;vertical-align:top}
th,td:first-child{white-space:nowrap}
th{color:#566473;font-weight:400}
td:last-child{font-weight:600}
)"};

Html nothing(std::string_view why) { return Html{R"(<p class="empty">{}</p>)", why}; }

Html header(const Figures& figures) {
  Html html{"<h1>{}</h1><p>Late arrivals as of {}. Last run: {}. Times are in {}.</p>",
            figures.mart, figures.made_at, figures.last_run_at.value_or("never"),
            figures.time_zone};
  if (figures.state != "ok") {
    html.add(R"(<p class="problem"><b>This mart is {}, so its figures may be stale.</b> {}</p>)",
             figures.state, figures.last_error);
  }
  return html;
}

Html summary(const std::vector<DateStatus>& dates) {
  Html tiles;
  const auto add_tile = [&](std::string_view name, auto counts, bool is_alarming = false) {
    const auto number = std::count_if(dates.begin(), dates.end(), counts);
    tiles.add(R"(<div class="{}"><dt>{}</dt><dd>{}</dd></div>)",
              is_alarming && number > 0 ? "alarm" : "", name,
              label::amount(static_cast<double>(number)));
  };
  add_tile("Final dates", [](const DateStatus& date) { return date.status == "final"; });
  add_tile("Complete", [](const DateStatus& date) { return date.status == "complete"; });
  add_tile("Provisional", [](const DateStatus& date) { return date.status == "provisional"; });
  add_tile("Restated", [](const DateStatus& date) { return date.restatements > 0; });
  add_tile("Pending", [](const DateStatus& date) { return date.is_pending; });
  add_tile(
      "Held", [](const DateStatus& date) { return date.is_held; }, true);
  return Html{"<dl>{}</dl>", tiles};
}

Html table(std::initializer_list<std::string_view> headings, const Listing& listing,
           std::string_view view) {
  Html rows{"<tr>"};
  for (const std::string_view heading : headings) rows.add("<th>{}</th>", heading);
  for (const std::vector<std::string>& row : listing.rows) {
    rows.add("</tr>\n<tr>");
    for (const std::string& cell : row) rows.add("<td>{}</td>", cell);
  }
  Html html{R"(<div class="scroll"><table>{}</tr></table></div>)", rows};
  if (listing.total > std::ssize(listing.rows)) {
    html.add("<p>These are the latest {} of {}. <code>late_arrival.{}</code> has all.</p>",
             listing.rows.size(), label::count(listing.total, "row"), view);
  }
  return html;
}

Html arrivals(const SourceFigures& source) {
  std::int64_t late = 0;
  for (const DailyWrites& writes : source.writes) late += writes.late;
  const std::int64_t all = source.lags.total();
  if (all == 0)
    return nothing(fmt::format("No dated writes to {} have been counted.", source.name));

  return Html{R"(<p><b>{}</b> of {} to <b>{}</b> came more than {} after the business date.</p>
<div class="charts">{}{}</div>)",
              label::percent(static_cast<double>(late) / static_cast<double>(all)),
              label::count(all, "write"),
              source.name,
              label::count(source.late_after, "day"),
              late_rate_chart(source),
              lag_chart(source)};
}

Html arrivals(const std::vector<SourceFigures>& sources) {
  if (sources.empty()) return nothing("This mart has no tracked source that you may read.");
  Html html;
  for (const SourceFigures& source : sources) html.add("{}", arrivals(source));
  return html;
}

Html restatements(const Figures& figures) {
  if (figures.restatements.total == 0) return nothing("No published figure has changed.");
  Html charts;
  for (const MeasureImpact& impact : figures.impacts) charts.add("{}", impact_chart(impact));
  return Html{
      R"(<p>How figures moved after they were first published.</p><div class="charts">{}</div>{})",
      charts,
      table({"Business date", "Restated at", "By", "Reason", "Impact"}, figures.restatements,
            "restatements")};
}

Html held(const Listing& rows) {
  if (rows.total == 0) return nothing("Nothing is held.");
  return Html{"<p>The mart keeps its published figures until these are released.</p>{}",
              table({"Business date", "Row", "Published", "Actual", "Impact"}, rows, "held")};
}

Html section(std::string_view id, std::string_view title, const Html& content) {
  return Html{"<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content};
}

}  // namespace

Html page(const Figures& figures) {
  return Html{R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}: late arrivals</title>
<style>{}</style></head>
<body><header>{}{}</header>
<main>{}{}{}{}</main></body></html>)",
              figures.mart,
              Html{kStyle},
              header(figures),
              summary(figures.dates),
              section("arrivals", "Arrivals", arrivals(figures.sources)),
              section("restatements", "Restatements", restatements(figures)),
              section("dates", "Status of each date",
                      figures.dates.empty() ? nothing("The mart has no dates yet.")
                                            : status_calendar(figures.dates)),
              section("held", "Held changes", held(figures.held))};
}

}  // namespace late_arrival::insight
