#include "insight/summary.hpp"

#include <algorithm>

#include "insight/parts.hpp"

namespace late_arrival::insight {
namespace {

struct Tile {
  std::string_view name;
  std::string figure;
  std::vector<std::string> notes = {};
  bool is_alarming = false;
};

// Chooses the one column whose total a tile shows.  A column with decimals is likely to be money,
// so it is preferred to a count.
std::optional<std::string> leading_measure(const Fields& impact, const Measures& measures) {
  const std::vector<std::string> names = moved_in(impact, measures);
  if (names.empty()) return std::nullopt;
  const auto money = std::ranges::find_if(
      names, [&](const std::string& name) { return measures.style(name).has_decimals(); });
  return money != names.end() ? *money : names.front();
}

// "+25.00" with the note "revenue, in 2 dates".  If no sum has changed, just "2 dates".
Tile change_tile(std::string_view name, const Fields& impact, std::int64_t dates,
                 const Outline& outline) {
  if (dates == 0) return {name, "Nothing"};
  const std::string where = outline.count(dates);
  const std::optional<std::string> measure = leading_measure(impact, outline.measures);
  if (!measure) return {name, where};
  return {name,
          outline.measures.style(*measure).change(impact.at(*measure).text),
          {fmt::format("{}, in {}", *measure, where)}};
}

Tile closed_tile(const Closing& closing, const DatePeriods& periods) {
  Tile tile{"Closed through",
            closing.closed_through ? label::date(*closing.closed_through) : "Not closed"};
  if (closing.signed_by) {
    tile.notes = {"by " + signer(*closing.signed_by), "at " + closing.signed_by->at};
  }
  // A period is closed once its last day is.
  if (const std::optional<Day> through = closing.closed_through;
      through && periods.around(*through).last > *through) {
    tile.notes.push_back(label::days(periods.around(*through)) + " is still open");
  }
  if (!closing.reopened.empty())
    tile.notes.push_back("open again: " + join(closing.reopened, ", ", label::days));
  if (closing.horizon)
    tile.notes.push_back("dates are final after " + label::count(*closing.horizon, "day"));
  return tile;
}

Tile held_tile(const Figures& figures) {
  Tile tile = change_tile("Held", figures.held.impact, figures.held.dates, figures.outline);
  tile.is_alarming = figures.held.rows > 0;
  for (const MartUnderneath& below : figures.underneath) {
    if (below.held.rows == 0) continue;
    const Measures& measures = below.outline.measures;
    const std::optional<std::string> measure = leading_measure(below.held.impact, measures);
    tile.notes.push_back(
        measure ? fmt::format("underneath: {} {}", *measure,
                              measures.style(*measure).change(below.held.impact.at(*measure).text))
                : "underneath: " + below.outline.count(below.held.dates));
    tile.is_alarming = true;
  }
  if (figures.has_unreadable_underneath) tile.notes.emplace_back("underneath: not known");
  if (figures.held.rows == 0 && !tile.notes.empty()) tile.figure = "Nothing here";
  return tile;
}

Tile restated_tile(const Figures& figures) {
  Fields net;
  std::set<BusinessDate> dates;
  for (const auto& [measure, impact] : figures.impacts) {
    net.emplace(measure, Field{impact.net.digits, true});
    for (const DailyImpact& daily : impact.days) dates.insert(daily.day);
  }
  for (const DateStatus& date : figures.dates) {
    if (date.restatements > 0) dates.insert(date.date);
  }
  return change_tile("Restated, net", net, std::ssize(dates), figures.outline);
}

Tile control_tile(const ControlTotals& totals) {
  constexpr std::string_view kName = "Control totals";
  if (totals.listed.total == 0) return {kName, "None"};
  Tile tile{
      kName,
      fmt::format("{} of {}", label::whole(totals.matching), label::whole(totals.listed.total)),
      {"match"},
      totals.differing > 0};
  if (totals.differing > 0) {
    tile.notes.front() += fmt::format("; {} {} not", label::whole(totals.differing),
                                      totals.differing == 1 ? "does" : "do");
  }
  return tile;
}

Html warnings(const Figures& figures) {
  Html html;
  if (figures.heading.state != "ok") {
    html.add(R"(<p class="problem"><b>This mart is {}, so its figures may be stale.</b> {}</p>)",
             figures.heading.state, figures.heading.last_error);
  }
  if (const auto pending = std::ranges::count_if(figures.dates, &DateStatus::is_pending)) {
    html.add(R"(<p class="notice">Changes to {} wait for the next run, and are in none of the held
or restated totals yet.</p>)",
             figures.outline.count(pending));
  }
  if (!figures.outline.why_no_totals.empty()) {
    html.add(R"(<p class="notice">This page gives no totals for the mart, because {}.</p>)",
             figures.outline.why_no_totals);
  }
  return html;
}

}  // namespace

Html summary(const Figures& figures) {
  Html tiles;
  for (const Tile& tile :
       {closed_tile(figures.closing, figures.outline.periods), held_tile(figures),
        restated_tile(figures), control_tile(figures.control_totals)}) {
    Html notes;
    for (const std::string& note : tile.notes) notes.add("<dd>{}</dd>", note);
    tiles.add(R"(<div class="{}"><dt>{}</dt><dd class="figure">{}</dd>{}</div>)",
              tile.is_alarming ? "alarm" : "", tile.name, tile.figure, notes);
  }
  const Heading& heading = figures.heading;
  return Html{"<h1>{}</h1><p>Made at {} by {}. Last run: {}. Times are in {}.</p><dl>{}</dl>{}",
              heading.mart,
              heading.made_at,
              heading.made_by,
              heading.last_run_at.value_or("never"),
              heading.time_zone,
              tiles,
              warnings(figures)};
}

}  // namespace late_arrival::insight
