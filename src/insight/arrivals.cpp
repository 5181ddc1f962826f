#include "insight/arrivals.hpp"

#include <map>
#include <utility>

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
             "WHERE source::oid = {} AND business_date IS NOT NULL GROUP BY 1, 2 HAVING {} > 0",
             amount, source.table, amount),
         [&](const TupleTableSlot& row, double value) {
           arrivals.push_back({pg::get<Day>(row, 0), pg::get<Day>(row, 1), value});
         });
  return arrivals;
}

// The table does not say which of its rows were backfilled, but the statistics say how many were.
std::map<std::pair<Day, Day>, double> backfilled_shares(const catalog::Source& source) {
  std::map<std::pair<Day, Day>, double> shares;
  for (const Arrival& share : from_statistics(
           source,
           "sum(row_count) FILTER (WHERE class = 'backfill') "
           "/ nullif(sum(row_count) FILTER (WHERE class IN ('backfill', 'on_time', 'late')), 0)")) {
    shares.emplace(std::pair{share.date, share.arrived}, share.amount);
  }
  return shares;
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

std::string sum_of(const pg::OpenTable& table, const std::string& measure) {
  const pg::TableColumn column = table.match_column(measure);
  switch (pg::call(getBaseType, column.type)) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case NUMERICOID:
    case FLOAT8OID:
      return fmt::format("sum(fact.{})", pg::quoted(column.name));
    case FLOAT4OID:
    case MONEYOID:
      return fmt::format("sum(fact.{}::numeric)", pg::quoted(column.name));
    default:
      throw pg::Error{
          ERRCODE_DATATYPE_MISMATCH,
          fmt::format("column \"{}\" of table \"{}\" is not a number", column.name, table.name())}
          .detail(fmt::format("Its type is {}.", pg::call(format_type_be, column.type)))
          .hint("Name a numeric column, or leave the measure out to count rows.");
  }
}

}  // namespace

std::vector<Arrival> arrivals_in_table(const catalog::Source& source,
                                       const std::optional<std::string>& measure) {
  const pg::OpenTable table{source.table, AccessShareLock};
  const DayColumn business{table.match_column(source.config.business_date.value()), source.config};
  const DayColumn arrival{table.match_column(source.config.arrived_at.value()), source.config};
  const std::string query =
      fmt::format("SELECT {}, {}, coalesce({}, 0)::float8 FROM {} AS fact GROUP BY 1, 2",
                  business.sql(), arrival.sql(), measure ? sum_of(table, *measure) : "count(*)",
                  pg::name_of(source.table).sql());
  const auto backfilled = backfilled_shares(source);

  std::vector<Arrival> arrivals;
  select(source, query, [&](const TupleTableSlot& row, double amount) {
    const BusinessDate date = business.read(pg::value_of(row, 0));
    const BusinessDate arrived = arrival.read(pg::value_of(row, 1));
    if (!date || !arrived) return;
    const auto share = backfilled.find({*date, *arrived});
    const double kept = share == backfilled.end() ? 1 : 1 - share->second;
    if (kept > 0) arrivals.push_back({*date, *arrived, amount * kept});
  });
  return arrivals;
}

std::vector<Arrival> counted_inserts(const catalog::Source& source) {
  return from_statistics(source, "sum(row_count) FILTER (WHERE class IN ('on_time', 'late'))");
}

std::vector<Arrival> counted_writes(const catalog::Source& source) {
  return from_statistics(source, "sum(row_count) FILTER (WHERE class <> 'backfill')");
}

}  // namespace late_arrival::insight
