#include "insight/status_calendar.hpp"

#include <map>

#include "core/labels.hpp"

namespace late_arrival::insight {
namespace {

constexpr std::size_t kMostYears = 12;
constexpr int kPitch = 17;
constexpr int kCell = 14;
constexpr int kCalendarLeft = 62;
constexpr int kCalendarTop = 18;
constexpr int kCalendarWidth = kCalendarLeft + 54 * kPitch;
constexpr double kDayWidth = (kCalendarWidth - kCalendarLeft) / 366.0;
constexpr int kBoxHeight = 34;
constexpr int kLinePitch = kBoxHeight + 6;
// Narrower than this, a box has no room for the name of its period.
constexpr double kNamedBox = 52;

// The dates of each year, keyed by the year's first day.  The latest year comes first.
using Years = std::map<Day, std::vector<const DateStatus*>, std::greater<>>;

struct Corner {
  std::int64_t x;
  std::int64_t y;
};

Corner corner_of(Day day) {
  const std::int64_t days = day - first_of(Bucket::week, first_of(Bucket::year, day));
  return {kCalendarLeft + days / 7 * kPitch, kCalendarTop + days % 7 * kPitch};
}

std::string status_of(const DateStatus& date) {
  return date.status.empty() ? "unknown" : date.status;
}

std::string describe(const DateStatus& date) {
  std::string text = status_of(date);
  if (date.is_held) text += ", held";
  if (date.is_pending) text += ", pending";
  if (date.restatements > 0)
    text += fmt::format(", {}", label::count(date.restatements, "restatement"));
  return text;
}

// Held and pending dates differ in shape too, for readers who cannot tell the colours apart.  The
// cross or the dot goes in the top right corner, which in a daily calendar is the whole cell.
Html box(const DateStatus& date, double x, double y, double width, double height) {
  Html marks{R"(<rect class="{}{}" x="{}" y="{}" width="{}" height="{}" rx="2"/>)",
             date.is_held ? "held" : status_of(date),
             date.is_pending ? " pending" : "",
             x,
             y,
             width,
             height};
  if (width < kCell / 2.0) return marks;
  const double middle = x + width - std::min<double>(width, kCell) / 2;
  if (date.is_held) {
    marks.add(R"(<path class="cross" d="M{} {}l6 6m0-6l-6 6"/>)", middle - 3, y + 4);
  } else if (date.restatements > 0) {
    marks.add(R"(<circle class="restated" cx="{}" cy="{}" r="2"/>)", middle, y + kCell / 2.0);
  }
  return marks;
}

Html cell(const DateStatus& date, Corner at) {
  return box(date, static_cast<double>(at.x), static_cast<double>(at.y), kCell, kCell);
}

// The legend also gives the number of dates of each kind.
Html legend(std::span<const DateStatus> dates) {
  Html keys;
  const auto add_key = [&](std::string_view name, const DateStatus& sample, auto is_such) {
    keys.add(R"(<li><svg viewBox="-1 -1 16 16" aria-hidden="true">{}</svg>{} {}</li>)",
             cell(sample, {0, 0}), label::whole(std::ranges::count_if(dates, is_such)), name);
  };
  for (const char* status : {"final", "complete", "provisional"}) {
    add_key(status, {{}, status, false, false, 0},
            [&](const DateStatus& date) { return date.status == status; });
  }
  add_key("held", {{}, "final", false, true, 0}, &DateStatus::is_held);
  add_key("restated", {{}, "provisional", false, false, 1},
          [](const DateStatus& date) { return date.restatements > 0; });
  add_key("pending", {{}, "provisional", true, false, 0}, &DateStatus::is_pending);
  return Html{R"(<ul class="legend">{}</ul>)", keys};
}

// The year's days, all blank, with their labels.
Html frame_of(Day new_year) {
  Html blanks;
  Html labels{R"(<text class="year" x="0" y="11">{}</text>)",
              label::period(Bucket::year, new_year)};
  for (Day day = new_year; day <= last_of(Bucket::year, new_year); day = day + 1) {
    const Corner at = corner_of(day);
    blanks.add("M{} {}h{}v{}h-{}z", at.x + 1, at.y + 1, kCell - 2, kCell - 2, kCell - 2);
    if (const CivilDate civil = to_civil(day); civil.day == 1) {
      labels.add(R"(<text x="{}" y="11">{}</text>)", at.x, label::month(civil.month));
    }
  }
  int y = kCalendarTop + 11;
  for (const char* weekday : {"Mon", "Wed", "Fri", "Sun"}) {
    labels.add(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", kCalendarLeft - 6, y, weekday);
    y += 2 * kPitch;
  }
  return Html{R"(<path class="blank" d="{}"/>{})", blanks, labels};
}

Html strip(Day new_year, const std::vector<const DateStatus*>& dates) {
  Html cells;
  for (const DateStatus* date : dates) {
    const Day day = date->date.value();
    cells.add("<g class=\"date\"><title>{}: {}</title>{}</g>\n", label::date(day), describe(*date),
              cell(*date, corner_of(day)));
  }
  return Html{
      R"(<svg class="calendar" viewBox="0 0 {} {}" role="img" aria-label="Dates of {}">{}{}</svg>)",
      kCalendarWidth,
      kCalendarTop + 7 * kPitch,
      label::period(Bucket::year, new_year),
      frame_of(new_year),
      cells};
}

double x_of(Day day) {
  return kCalendarLeft + static_cast<double>(day - first_of(Bucket::year, day)) * kDayWidth;
}

// Labels a month, a quarter or a year with its name, and any other period with its first and last
// days.
Html name_in_box(DayRange period, double x, double y) {
  if (label::bucket_of(period)) {
    return Html{R"(<text class="name" x="{}" y="{}">{}</text>)", x + 5, y + 21,
                label::days(period)};
  }
  return Html{R"(<text class="name" x="{}" y="{}">{}</text>)"
              R"(<text class="name" x="{}" y="{}">to {}</text>)",
              x + 5,
              y + 14,
              label::day_and_month(period.first),
              x + 5,
              y + 28,
              label::day_and_month(period.last)};
}

Html line_of_periods(Day new_year, const std::vector<const DateStatus*>& dates,
                     const DatePeriods& periods, double y) {
  const Day year_end = last_of(Bucket::year, new_year);
  Html line{R"(<text class="year" x="0" y="{}">{}</text>)"
            R"(<rect class="blank" x="{}" y="{}" width="{}" height="{}"/>)",
            y + 22,
            label::period(Bucket::year, new_year),
            kCalendarLeft,
            y,
            x_of(year_end) - kCalendarLeft,
            kBoxHeight};
  for (const DateStatus* date : dates) {
    const DayRange period = periods.around(date->date.value());
    const double left = x_of(std::max(period.first, new_year));
    const double width = std::max(x_of(std::min(period.last, year_end)) - left, 1.0);
    line.add("<g class=\"date\"><title>{}: {}</title>{}{}</g>\n", label::days(period),
             describe(*date), box(*date, left, y, width, kBoxHeight),
             width >= kNamedBox ? name_in_box(period, left, y) : Html{});
  }
  return line;
}

// The first days of the years in which a period is drawn.  One that runs over the new year is drawn
// in both, unless it has only a few days in one.
std::vector<Day> years_of(DayRange period) {
  const Day middle = period.first + (period.last - period.first) / 2;
  std::vector<Day> years;
  for (Day day = std::min(period.first + 6, middle); day <= std::max(period.last - 6, middle);
       day = last_of(Bucket::year, day) + 1) {
    years.push_back(first_of(Bucket::year, day));
  }
  return years;
}

Html calendar_of_periods(const Years& years, const DatePeriods& periods) {
  Html marks;
  for (unsigned month = 1; month <= 12; ++month) {
    marks.add(R"(<text x="{}" y="11">{}</text>)", x_of(from_civil({2000, month, 1})),
              label::month(month));
  }
  double y = kCalendarTop;
  for (const auto& [new_year, dates] : years) {
    marks.add("{}", line_of_periods(new_year, dates, periods, y));
    y += kLinePitch;
  }
  return Html{
      R"(<svg class="calendar" viewBox="0 0 {} {}" role="img" aria-label="Periods">{}</svg>)",
      kCalendarWidth, y, marks};
}

Html calendar_of_days(const Years& years) {
  Html strips;
  for (const auto& [new_year, dates] : years) strips.add("{}", strip(new_year, dates));
  return strips;
}

}  // namespace

Html status_calendar(std::span<const DateStatus> dates, const DatePeriods& periods) {
  Years years;
  Html notes;
  for (const DateStatus& date : dates) {
    if (!date.date || !is_finite(*date.date)) {
      notes.add("<p>Undated rows: {}.</p>", describe(date));
      continue;
    }
    const DayRange days =
        periods.are_long() ? periods.around(*date.date) : DayRange{*date.date, *date.date};
    for (const Day new_year : years_of(days)) years[new_year].push_back(&date);
  }
  if (years.size() > kMostYears) {
    notes.add(
        "<p>These are the latest {} of {} years. <code>late_arrival.date_status</code> has "
        "all.</p>",
        kMostYears, years.size());
    years.erase(std::next(years.begin(), kMostYears), years.end());
  }
  return Html{R"({}<div class="scroll">{}</div>{})", legend(dates),
              periods.are_long() ? calendar_of_periods(years, periods) : calendar_of_days(years),
              notes};
}

}  // namespace late_arrival::insight
