#include "insight/outlook.hpp"

#include "catalog/sources.hpp"

namespace late_arrival::insight {
namespace {

// Each forecast of a source with arrived_at reads the whole table, and a report must stay quick.
constexpr std::int64_t kMostWritesToScan = 20'000'000;
constexpr std::size_t kMostForecastColumns = 3;
constexpr int kMostForecastDates = 31;

std::vector<Forecast> forecasts_of(const Views& views, Oid table, Day as_of,
                                   const std::optional<std::string>& column) {
  std::vector<Forecast> forecasts;
  for (const pg::Row& row : views.select(fmt::format(R"(
      SELECT business_date, so_far::float8, expected::float8, low::float8, high::float8
      FROM late_arrival.nowcast($1, $2, $3) WHERE abs(so_far) < 1e300
      ORDER BY 1 DESC LIMIT {})",
                                                     kMostForecastDates),
                                         table, as_of, column)) {
    Forecast forecast{row.get<Day>(0), row.get<double>(1), row.optional<double>(2), {}};
    if (const auto low = row.optional<double>(3)) forecast.interval = {*low, row.get<double>(4)};
    forecasts.push_back(forecast);
  }
  std::ranges::reverse(forecasts);
  return forecasts;
}

bool says_nothing(const Outlook& outlook) {
  return std::ranges::none_of(outlook.forecasts, [](const Forecast& forecast) {
    return forecast.so_far != 0 || forecast.expected;
  });
}

// Today, and the day on which the latest date first had rows.
std::pair<Day, BusinessDate> days_to_try(const Views& views, Oid table) {
  const pg::Result rows = views.select(R"(
      SELECT today,
             (SELECT greatest(business_date, arrival_date) FROM late_arrival.arrival_stats
              WHERE source = $1 AND business_date <= today AND class <> 'backfill'
              ORDER BY business_date DESC, arrival_date LIMIT 1)
      FROM (SELECT (statement_timestamp() AT TIME ZONE time_zone)::date AS today
            FROM late_arrival.sources WHERE source = $1) s)",
                                       table);
  return {rows.front().get<Day>(0), rows.front().optional<Day>(1)};
}

std::vector<Outlook> outlooks_of(const Views& views, Oid table,
                                 std::span<const std::string> columns) {
  const auto [today, last_active] = days_to_try(views, table);
  Outlook rows{"", today, forecasts_of(views, table, today, std::nullopt)};
  // A source that has ended is shown as it was at its end.
  if (says_nothing(rows) && last_active && *last_active < today)
    rows = {"", *last_active, forecasts_of(views, table, *last_active, std::nullopt)};
  if (says_nothing(rows)) return {};

  std::vector<Outlook> outlooks{rows};
  for (const std::string& column : columns)
    outlooks.push_back({utf8(column), rows.as_of, forecasts_of(views, table, rows.as_of, column)});
  return outlooks;
}

}  // namespace

void read_outlooks(const Views& views, Oid table, const Outline& outline, SourceFigures& source) {
  const bool is_scanned = catalog::sources::require_tracked(table).config.arrived_at.has_value();
  if (is_scanned && source.lags.total() > kMostWritesToScan) {
    source.why_no_outlook = "it is too large to read for a report. Call late_arrival.nowcast";
    return;
  }
  std::vector<std::string> columns;
  if (is_scanned && outline.summed_columns.contains(table))
    columns = outline.summed_columns.at(table);
  columns.resize(std::min(columns.size(), kMostForecastColumns));

  const Reading reading =
      try_reading([&] { source.outlooks = outlooks_of(views, table, columns); });
  if (reading == Reading::locked) {
    source.why_no_outlook = "it is locked";
  } else if (reading == Reading::failed) {
    source.why_no_outlook = "it cannot be read. Call late_arrival.nowcast to see why";
  } else if (source.outlooks.empty()) {
    source.why_no_outlook = "no arrivals are on record for its recent dates";
  }
}

}  // namespace late_arrival::insight
