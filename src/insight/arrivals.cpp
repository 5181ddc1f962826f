#include "insight/arrivals.hpp"

#include <map>
#include <utility>

#include "journal/journal.hpp"
#include "journal/revisions.hpp"
#include "pg/json.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::insight {
namespace {

// Runs a query whose third column is a float8 amount, with the source's zone as the session's.
template <typename OnRow>
void select(const catalog::Source& source, const std::string& query, OnRow on_row) {
  const pg::SettingScope settings;
  pg::SettingScope::pin_search_path();
  pg::SettingScope::pin_formats(source.config.time_zone);
  pg::run_select(pg::prepare_select(query), GetActiveSnapshot(),
                 [&](TupleTableSlot& row) { on_row(row, DatumGetFloat8(row.tts_values[2])); });
}

// `amount` aggregates over the rows of arrival_stats for one business date and arrival date.
std::vector<Arrival> from_statistics(const catalog::Source& source, std::string_view amount) {
  std::vector<Arrival> arrivals;
  select(source,
         fmt::format(
             "SELECT business_date, arrival_date, ({})::float8 FROM late_arrival.arrival_stats "
             "WHERE source::oid = {} AND business_date IS NOT NULL GROUP BY 1, 2 HAVING {} <> 0",
             amount, source.table, amount),
         [&](const TupleTableSlot& row, double value) {
           arrivals.push_back({pg::get<Day>(row, 0), pg::get<Day>(row, 1), value});
         });
  return arrivals;
}

// For each business date and arrival day that has had a backfill, how many other rows it has had.
std::map<std::pair<Day, Day>, double> rows_beside_backfill(const catalog::Source& source) {
  std::map<std::pair<Day, Day>, double> rows;
  if (!journal::has_backfill(source.id)) return rows;
  select(source,
         fmt::format(R"(
             SELECT business_date, arrival_date,
                    coalesce(sum(row_count) FILTER (WHERE class IN ('on_time', 'late')), 0)::float8
             FROM late_arrival.arrival_stats WHERE source::oid = {} AND business_date IS NOT NULL
             GROUP BY 1, 2 HAVING bool_or(class = 'backfill'))",
                     source.table),
         [&](const TupleTableSlot& row, double count) {
           rows.emplace(std::pair{pg::get<Day>(row, 0), pg::get<Day>(row, 1)}, count);
         });
  return rows;
}

// A date column in the form that a query groups by: a date, or an integer key as it is.
class DayColumn {
 public:
  DayColumn(const pg::TableColumn& column, const catalog::SourceConfig& config)
      : name_{column.name},
        type_{pg::date_type_of(column.type, config.date_encoding).value_or(pg::DateType::date)},
        zone_{pg::TimeZone::named(config.time_zone)} {
    if (!pg::is_key(type_)) type_ = pg::DateType::date;
  }

  [[nodiscard]] std::string sql() const {
    return fmt::format("fact.{}::{}", pg::quoted(name_), pg::is_key(type_) ? "int8" : "date");
  }

  [[nodiscard]] BusinessDate read(pg::Value value) const {
    return pg::day_of(type_, {value.datum, value.is_null}, zone_);
  }

 private:
  std::string name_;
  pg::DateType type_;
  mutable pg::TimeZone zone_;
};

pg::TableColumn measure_named(const pg::OpenTable& table, const std::string& name) {
  pg::TableColumn column = table.match_column(name);
  if (pg::JsonEncoder{column.type}.is_number()) return column;
  throw pg::Error{
      ERRCODE_DATATYPE_MISMATCH,
      fmt::format("column \"{}\" of table \"{}\" is not a number", column.name, table.name())}
      .detail(fmt::format("Its type is {}.", pg::call(format_type_be, column.type)))
      .hint("Name a numeric column, or leave the measure out to count rows.");
}

std::string sum_of(const pg::TableColumn& column) {
  const Oid type = pg::call(getBaseType, column.type);
  return fmt::format("sum(fact.{}{})", pg::quoted(column.name),
                     type == FLOAT4OID || type == MONEYOID ? "::numeric" : "");
}

// The rows of one business date and arrival day.
struct Delivery {
  // What they came to on that day, and how many they were.
  Balance amount;
  std::int64_t rows = 0;
  // Whether the table has any of them, or they are known to have been deleted or moved.  If not,
  // they went with their partition.
  bool is_accounted_for = false;
  std::vector<Arrival> revisions;
};

// What must be added to the table's sums, for the deliveries that were changed later.
std::map<std::pair<Day, Day>, Delivery> revised_deliveries(
    const catalog::Source& source, const std::optional<pg::TableColumn>& column) {
  std::map<std::pair<Day, Day>, Delivery> revised;
  const auto add = [&](journal::RevisedDays days, std::int64_t rows, double amount) {
    if (!column) amount = static_cast<double>(rows);
    Delivery& delivery = revised[{days.date, days.arrived}];
    delivery.amount.add(amount);
    delivery.rows += rows;
    delivery.is_accounted_for |= rows > 0;
    if (amount != 0) delivery.revisions.push_back({days.date, days.revised, -amount});
  };
  journal::read_revisions(source.id, column ? std::optional{column->name} : std::nullopt, add);
  return revised;
}

std::vector<Arrival> arrivals_in_table(const catalog::Source& source,
                                       const std::optional<std::string>& measure) {
  const pg::OpenTable table{source.table, AccessShareLock};
  const DayColumn business{table.match_column(source.config.business_date.value()), source.config};
  const DayColumn arrival{table.match_column(source.config.arrived_at.value()), source.config};
  std::optional<pg::TableColumn> column;
  if (measure) column = measure_named(table, *measure);
  const auto ordinary_rows = rows_beside_backfill(source);

  // Most deliveries have neither revisions nor backfill, and go straight into the result.
  std::vector<Arrival> arrivals;
  auto deliveries = revised_deliveries(source, column);
  select(
      source,
      fmt::format("SELECT {}, {}, coalesce({}, 0)::float8, count(*) FROM {} AS fact GROUP BY 1, 2",
                  business.sql(), arrival.sql(), column ? sum_of(*column) : "count(*)",
                  pg::name_of(source.table).sql()),
      [&](const TupleTableSlot& row, double amount) {
        const BusinessDate date = business.read(pg::value_of(row, 0));
        const BusinessDate arrived = arrival.read(pg::value_of(row, 1));
        if (!date || !arrived) return;
        const std::pair days{*date, *arrived};
        if (!deliveries.contains(days) && !ordinary_rows.contains(days))
          return arrivals.push_back({*date, *arrived, amount});
        Delivery& delivery = deliveries[days];
        delivery.amount.add(amount);
        delivery.rows += pg::get<std::int64_t>(row, 3);
        delivery.is_accounted_for = true;
      });

  for (const auto& [days, delivery] : deliveries) {
    // The table does not say which of its rows were backfilled, but the statistics say how many
    // were not.
    double kept = 1;
    if (const auto ordinary = ordinary_rows.find(days); ordinary != ordinary_rows.end())
      kept = std::min(ordinary->second / std::max(static_cast<double>(delivery.rows), 1.0), 1.0);
    if (!delivery.is_accounted_for || kept == 0) continue;
    arrivals.push_back({days.first, days.second, delivery.amount.value() * kept});
    for (const auto& [date, day, change] : delivery.revisions)
      arrivals.push_back({date, day, change * kept});
  }
  return arrivals;
}

// Deletes of rows that were never counted, such as those from before track(), are left out.
std::vector<Arrival> counted_rows(const catalog::Source& source) {
  std::map<std::pair<Day, Day>, double> changes;
  for (const auto& [date, day, rows] :
       from_statistics(source,
                       "sum(CASE WHEN class = 'deleted' THEN -row_count ELSE row_count END) "
                       "FILTER (WHERE class IN ('on_time', 'late', 'deleted'))")) {
    changes[{date, day}] = rows;
  }
  journal::read_revisions(source.id, std::nullopt,
                          [&](journal::RevisedDays days, std::int64_t rows, double /*amount*/) {
                            changes[{days.date, days.revised}] -= static_cast<double>(rows);
                          });

  std::vector<Arrival> arrivals;
  std::map<Day, double> counts;
  for (const auto& [days, change] : changes) {
    double& count = counts[days.first];
    const double rows = std::max(change, -count);
    if (rows != 0) arrivals.push_back({days.first, days.second, rows});
    count += rows;
  }
  return arrivals;
}

}  // namespace

std::vector<Arrival> arrivals_of(const catalog::Source& source,
                                 const std::optional<std::string>& measure, Day as_of) {
  if (source.config.arrived_at) return history_by(as_of, arrivals_in_table(source, measure));
  if (!measure) return history_by(as_of, counted_rows(source));
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("table \"{}\" does not say when its rows arrived",
                              pg::name_of(source.table).name)}
      .hint("Track it with arrived_at, or leave the measure out to count rows.");
}

std::vector<Arrival> counted_writes(const catalog::Source& source) {
  return from_statistics(source, "sum(row_count) FILTER (WHERE class <> 'backfill')");
}

}  // namespace late_arrival::insight
