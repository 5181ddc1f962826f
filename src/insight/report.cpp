// report(): gathers a mart's figures from the views, and draws them as one page.

#include "insight/controls.hpp"
#include "insight/outlook.hpp"
#include "insight/page.hpp"

namespace late_arrival::insight {
namespace {

constexpr int kMostRestatements = 10;

void read_mart(const Views& views, const catalog::Mart& mart, Figures& figures) {
  const pg::Result rows =
      views.select(fmt::format(R"(
          SELECT mart::text, state, last_error, {}, {}, current_user::text, time_zone,
                 closed_through, horizon, {}, {},
                 ARRAY(SELECT lower(days) FROM unnest(open_again) days),
                 ARRAY(SELECT upper(days) - 1 FROM unnest(open_again) days)
          FROM (SELECT *, {} AS open_again FROM late_arrival.marts WHERE mart = $1) m)",
                               minute_of("last_run_at"), minute_of("statement_timestamp()"),
                               views.column("array_to_string(approvers, ', ')", "NULL::text"),
                               views.column("late_arrival.audit_digest(mart)", "NULL::text"),
                               views.column("reopened", "NULL::datemultirange")),
                   mart.table);
  if (rows.empty()) {
    throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                    fmt::format("mart {} is not visible", mart.name)}
        .hint("This needs USAGE on its schema, and a transaction that sees its creation.");
  }
  const pg::Row row = rows.front();
  figures.heading = {
      text_in(row, 0), text_in(row, 1), text_in(row, 2), row.optional<std::string>(3),
      text_in(row, 4), text_in(row, 5), text_in(row, 6)};
  Closing& closing = figures.closing;
  closing.closed_through = row.optional<Day>(7);
  closing.horizon = row.optional<std::int32_t>(8);
  closing.approvers = text_in(row, 9);
  closing.audit_digest = text_in(row, 10);
  const auto firsts = row.get<std::vector<std::optional<Day>>>(11);
  const auto lasts = row.get<std::vector<std::optional<Day>>>(12);
  for (std::size_t i = 0; i < firsts.size(); ++i)
    closing.reopened.push_back({firsts[i].value_or(kOpenStart), lasts[i].value_or(kOpenEnd)});
}

Listing<Restatement> read_restatements(const Views& views, Oid mart) {
  const std::string query = fmt::format(
      R"(SELECT {}, business_date, impact, count(*) OVER ()
         FROM late_arrival.restatements WHERE mart = $1 AND {}
         ORDER BY run_id DESC, business_date DESC LIMIT {})",
      signature_columns("recorded_at", "run_by", "NULL"),
      views.column("is_restatement", "NOT is_first_publication"), kMostRestatements);
  return views.list(query, mart, [](const pg::Row& row) {
    return Restatement{signature_in(row), row.optional<Day>(5), fields_in(row, 6)};
  });
}

std::map<std::string, MeasureImpact> read_impacts(const Views& views, Oid mart) {
  std::map<std::string, MeasureImpact> impacts;
  for (const pg::Row& row : views.select(R"(
      SELECT measure, business_date, increase::text, decrease::text, net::text
      FROM late_arrival.restatement_impact
      WHERE mart = $1 AND (increase, decrease) <> (0, 0) ORDER BY business_date)",
                                         mart)) {
    pg::check_for_interrupts();
    MeasureImpact& impact = impacts[text_in(row, 0)];
    const Amount net{text_in(row, 4)};
    impact.net = impact.net + net;
    if (const BusinessDate date = row.optional<Day>(1); date && is_finite(*date)) {
      impact.days.push_back({*date, {text_in(row, 2)}, {text_in(row, 3)}});
    } else {
      impact.undated_net = impact.undated_net + net;
    }
  }
  return impacts;
}

std::vector<DateStatus> read_dates(const Views& views, Oid mart) {
  std::vector<DateStatus> dates;
  for (const pg::Row& row : views.select(R"(
      SELECT business_date, status, is_pending, is_held, restatements::int8
      FROM late_arrival.date_status WHERE mart = $1 ORDER BY 1)",
                                         mart)) {
    dates.push_back({row.optional<Day>(0), text_in(row, 1), row.get<bool>(2), row.get<bool>(3),
                     row.get<std::int64_t>(4)});
  }
  return dates;
}

std::vector<SourceFigures> read_sources(const Views& views, Oid mart, const Outline& outline) {
  std::vector<SourceFigures> sources;
  for (const pg::Row& found : views.select(R"(
      SELECT source::oid, source::text, late_after
      FROM late_arrival.mart_sources JOIN late_arrival.sources USING (source)
      WHERE mart = $1 ORDER BY 2)",
                                           mart)) {
    const Oid table = found.get<Oid>(0);
    SourceFigures source{text_in(found, 1), found.get<std::int32_t>(2), {}, {}};
    for (const pg::Row& row :
         views.select("SELECT arrival_date, row_count, late_count "
                      "FROM late_arrival.late_rate WHERE source = $1 ORDER BY 1",
                      table)) {
      source.writes.push_back(
          {row.get<Day>(0), row.get<std::int64_t>(1), row.get<std::int64_t>(2)});
    }
    for (const pg::Row& row : views.select(
             "SELECT lag_days, row_count FROM late_arrival.lag_distribution WHERE source = $1",
             table)) {
      source.lags.add(row.get<std::int32_t>(0), row.get<std::int64_t>(1));
    }
    if (views.are_current()) read_outlooks(views, table, outline, source);
    sources.push_back(std::move(source));
  }
  return sources;
}

// A date that was restated or adjusted may have no rows now, and so no status.
std::set<Day> dates_named_in(const Figures& figures) {
  std::set<Day> dates;
  const auto add = [&](BusinessDate date) {
    if (date && is_finite(*date)) dates.insert(*date);
  };
  for (const DateStatus& status : figures.dates) add(status.date);
  for (const Restatement& restatement : figures.restatements.rows) add(restatement.date);
  for (const auto& [measure, impact] : figures.impacts) {
    for (const DailyImpact& daily : impact.days) add(daily.day);
  }
  for (const Adjustment& adjustment : figures.adjustments.latest.rows) {
    add(adjustment.date);
    add(adjustment.post_on);
  }
  return dates;
}

// Lets each column have the same decimals all over the page.
void choose_decimals(Figures& figures) {
  Measures& measures = figures.outline.measures;
  for (const Fields* total :
       {&figures.held.impact, &figures.adjustments.carried, &figures.adjustments.waived}) {
    measures.allow_for(*total);
  }
  for (const HeldRow& row : figures.held_rows.rows) {
    measures.allow_for(row.published.value_or(Fields{}));
    measures.allow_for(row.actual.value_or(Fields{}));
  }
  for (const Decision& decision : figures.decisions.rows) measures.allow_for(decision.impact);
  for (const ControlTotal& total : figures.control_totals.listed.rows) {
    measures.allow_for(total.expected);
    measures.allow_for(total.actual);
  }
  for (const auto& [measure, impact] : figures.impacts) measures.allow_for(measure, impact.net);
}

Figures figures_of(const catalog::Mart& mart) {
  const Views views{mart.config.time_zone};
  Figures figures;
  read_mart(views, mart, figures);
  read_controls(views, mart, figures);
  figures.restatements = read_restatements(views, mart.table);
  figures.impacts = read_impacts(views, mart.table);
  figures.dates = read_dates(views, mart.table);
  figures.outline = outline_of(mart, dates_named_in(figures));
  figures.sources = read_sources(views, mart.table, figures.outline);
  choose_decimals(figures);
  return figures;
}

}  // namespace

SQL_FUNCTION(report) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  return call.result(page(figures_of(mart)).markup());
}

}  // namespace late_arrival::insight
