#include "insight/page.hpp"

#include "insight/charts.hpp"
#include "insight/control_tables.hpp"
#include "insight/parts.hpp"
#include "insight/status_calendar.hpp"
#include "insight/summary.hpp"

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
small{display:block;color:#566473;font-size:12px;font-weight:400}
code{font:12px/1.45 ui-monospace,monospace}
.digest{display:block;width:32.5ch;word-break:break-all}
.problem,.notice{margin-top:10px;padding:8px 12px;border-left:4px solid #c0302b;background:#fcefee;
 color:#1c2733}
.notice{border-color:#e08a1e;background:#fdf6e9}
.empty{padding:8px 12px;border-radius:6px;background:#f4f6f9}
dl{display:grid;grid-template-columns:repeat(auto-fit,minmax(200px,1fr));gap:10px;margin:16px 0 0}
dl div{padding:10px 14px;border-radius:6px;background:#f4f6f9}
dt,figcaption{color:#566473}
dd{margin:0;color:#566473;font-size:13px}
.figure{color:#1c2733;font-size:22px;font-weight:600}
.alarm .figure,.wrong{color:#c0302b;font-weight:600}
dl .alarm{background:#fcefee}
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
.expected{fill:#b9d0ea}.interval{fill:none;stroke:#1c2733}
.blank{fill:#f4f6f9}.provisional{fill:#f6d9a0}.complete{fill:#6cc0a4}.final{fill:#9dbbe0}
.unknown{fill:#dde3ea}.held{fill:#c0302b}.pending{stroke:#1c2733;stroke-width:1.5}
.name{font-size:10px;fill:#1c2733}.held~.name{fill:#fff}
.restated{fill:#1c2733}.cross{stroke:#fff;stroke-width:1.6}
table{width:100%;min-width:640px;margin-bottom:8px;border-collapse:collapse;
 font-variant-numeric:tabular-nums}
th,td{padding:5px 16px 5px 0;text-align:left;vertical-align:top;overflow-wrap:break-word}
th:last-child,td:last-child{padding-right:0}
th,td{max-width:320px}
tr,.group{border-bottom:1px solid #e8ecf1;break-inside:avoid}
.group tr{border:0}.group tr+tr td{padding-top:0}
th{color:#566473;font-weight:400}
.brief,td.number,.change b{white-space:nowrap}
.number{text-align:right}
.total{break-before:avoid;font-weight:600;border-top:1px solid #8b98a7}
.change{display:flex;justify-content:flex-end;gap:12px}
.change span{color:#566473;font-weight:400}
.change b{min-width:10ch;text-align:right}
@page{margin:14mm}
@media print{
body{max-width:none;padding:0;font-size:11px;-webkit-print-color-adjust:exact;print-color-adjust:exact}
h2,h2+p,.legend{break-after:avoid}
h2{margin-top:16px;padding-top:10px;font-size:14px}
small,code,dd{font-size:9px}.figure{font-size:16px}
dl{grid-template-columns:repeat(4,1fr)}
.charts{grid-template-columns:1fr 1fr}
.scroll{overflow:visible}table,.calendar{min-width:0}
th,td{padding:3px 10px 3px 0}td{max-width:200px}
}
)"};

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
  if (sources.empty()) return nothing("This mart has no tracked source that this role may read.");
  Html html;
  for (const SourceFigures& source : sources) html.add("{}", arrivals(source));
  return html;
}

Html outlooks(const std::vector<SourceFigures>& sources) {
  Html html;
  for (const SourceFigures& source : sources) {
    if (source.outlooks.empty()) {
      html.add("{}", nothing(fmt::format("There is no forecast for {}: {}.", source.name,
                                         source.why_no_outlook)));
      continue;
    }
    Html charts;
    for (const Outlook& outlook : source.outlooks) {
      if (!outlook.forecasts.empty()) charts.add("{}", outlook_chart(outlook));
    }
    html.add(R"(<p>The latest business dates of <b>{}</b>. The mart's filters do not apply here.</p>
<ul class="legend">
<li><svg viewBox="0 0 16 16" aria-hidden="true"><path class="plain" d="M1 1h14v14H1"/></svg>arrived</li>
<li><svg viewBox="0 0 16 16" aria-hidden="true"><path class="expected" d="M1 1h14v14H1"/></svg>expected</li>
<li><svg viewBox="0 0 16 16" aria-hidden="true"><path class="interval" d="M4 1.5h8M8 1.5v13M4 14.5h8"/></svg>80% interval of the final figure</li>
</ul><div class="charts">{}</div>)",
             source.name, charts);
  }
  return html;
}

bool has_outlook(const SourceFigures& source) {
  return !source.outlooks.empty() || !source.why_no_outlook.empty();
}

Html latest_restatements(const Figures& figures) {
  Html rows;
  for (const Restatement& row : figures.restatements.rows) {
    rows.add(R"(<tr><td class="brief">{}</td><td class="brief">{}</td><td>{}</td><td>{}</td>)"
             "{}</tr>\n",
             figures.outline.name_of(row.date), row.signature.at, signer(row.signature),
             row.signature.reason, amount_cells(row.impact, figures.outline.measures));
  }
  return Html{"{}{}",
              table(and_amounts({{figures.outline.heading()}, {"Restated at"}, {"By"}, {"Reason"}},
                                figures.outline.measures),
                    rows),
              note_if_cut(figures.restatements, "restatements")};
}

Html restatements(const Figures& figures) {
  if (figures.restatements.total == 0) return nothing("Nothing has been restated.");
  const Outline& outline = figures.outline;
  Html charts;
  for (const std::string& measure : outline.measures.additive()) {
    if (const auto impact = figures.impacts.find(measure); impact != figures.impacts.end())
      charts.add("{}", impact_chart(measure, impact->second, outline));
  }
  std::vector<std::string> others;
  for (const auto& [measure, impact] : figures.impacts) {
    if (!outline.measures.is_additive(measure)) others.push_back(measure);
  }
  Html html{R"(<p>Changes to figures that were final, or that came late.</p>
<div class="charts">{}</div>)",
            charts};
  if (!others.empty())
    html.add("<p>These changed too, but cannot be added up: {}.</p>", join(others, ", "));
  html.add("{}", latest_restatements(figures));
  return html;
}

Html statuses(const Figures& figures) {
  if (figures.dates.empty()) return nothing("The mart has no dates yet.");
  return status_calendar(figures.dates, figures.outline.periods);
}

}  // namespace

// Closes, holds and decisions come first, since whoever signs the figures needs those most.  Then
// come the details, and last the statistics.
Html page(const Figures& figures) {
  Html sections;
  const auto add = [&](std::string_view id, std::string_view title, const Html& content) {
    sections.add("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content);
  };
  add("closes", "Closes", closes_section(figures));
  add("held", "Held", held_totals_section(figures));
  add("decisions", "Decisions", decisions_section(figures));
  if (figures.adjustments.latest.total > 0)
    add("adjustments", "Adjustments", adjustments_section(figures));
  if (figures.control_totals.listed.total > 0)
    add("control-totals", "Control totals", control_totals_section(figures));
  add("restatements", "Restatements", restatements(figures));
  add("dates", figures.outline.periods.are_long() ? "Status of each period" : "Status of each date",
      statuses(figures));
  if (figures.held_rows.total > 0) add("held-rows", "Held rows", held_rows_section(figures));
  if (std::ranges::any_of(figures.sources, has_outlook))
    add("forecast", "Forecast", outlooks(figures.sources));
  add("arrivals", "Arrivals", arrivals(figures.sources));

  return Html{R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}: closes and late arrivals</title>
<style>{}</style></head>
<body><header>{}</header>
<main>{}</main></body></html>)",
              figures.heading.mart, Html{kStyle}, summary(figures), sections};
}

}  // namespace late_arrival::insight
