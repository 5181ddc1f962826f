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

struct Corner {
  std::int64_t x;
  std::int64_t y;
};

Corner corner_of(Day day) {
  const std::int64_t days = day - first_of(Bucket::week, first_of(Bucket::year, day));
  return {kCalendarLeft + days / 7 * kPitch, kCalendarTop + days % 7 * kPitch};
}

std::string describe(const DateStatus& date) {
  std::string text = date.status;
  if (date.is_held) text += ", held";
  if (date.is_pending) text += ", pending";
  if (date.restatements > 0)
    text += fmt::format(", {}", label::count(date.restatements, "restatement"));
  return text;
}

// Held and pending dates differ in shape too, for readers who cannot tell the colours apart.
Html cell(const DateStatus& date, Corner at) {
  Html marks{R"(<rect class="{}{}" x="{}" y="{}" width="{}" height="{}" rx="2"/>)",
             date.is_held ? "held" : date.status,
             date.is_pending ? " pending" : "",
             at.x,
             at.y,
             kCell,
             kCell};
  if (date.is_held) {
    marks.add(R"(<path class="cross" d="M{} {}l6 6m0-6l-6 6"/>)", at.x + 4, at.y + 4);
  } else if (date.restatements > 0) {
    marks.add(R"(<circle class="restated" cx="{}" cy="{}" r="2"/>)", at.x + kCell / 2,
              at.y + kCell / 2);
  }
  return marks;
}

Html legend() {
  const auto key = [](std::string_view name, const DateStatus& sample) {
    return Html{R"(<li><svg viewBox="-1 -1 16 16" aria-hidden="true">{}</svg>{}</li>)",
                cell(sample, {0, 0}), name};
  };
  Html keys;
  for (const char* status : {"provisional", "complete", "final"}) {
    keys.add("{}", key(status, {{}, status, false, false, 0}));
  }
  return Html{R"(<ul class="legend">{}{}{}{}</ul>)", keys,
              key("held", {{}, "final", false, true, 0}),
              key("restated", {{}, "provisional", false, false, 1}),
              key("pending", {{}, "provisional", true, false, 0})};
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
      kCalendarLeft + 54 * kPitch,
      kCalendarTop + 7 * kPitch,
      label::period(Bucket::year, new_year),
      frame_of(new_year),
      cells};
}

}  // namespace

Html status_calendar(std::span<const DateStatus> dates) {
  std::map<Day, std::vector<const DateStatus*>, std::greater<>> years;
  Html notes;
  for (const DateStatus& date : dates) {
    if (date.date && is_finite(*date.date)) {
      years[first_of(Bucket::year, *date.date)].push_back(&date);
    } else {
      notes.add("<p>Undated rows: {}.</p>", describe(date));
    }
  }
  if (years.size() > kMostYears) {
    notes.add(
        "<p>These are the latest {} of {} years. <code>late_arrival.date_status</code> has "
        "all.</p>",
        kMostYears, years.size());
    years.erase(std::next(years.begin(), kMostYears), years.end());
  }

  Html strips;
  for (const auto& [new_year, its_dates] : years) strips.add("{}", strip(new_year, its_dates));
  return Html{R"({}<div class="scroll">{}</div>{})", legend(), strips, notes};
}

}  // namespace late_arrival::insight
