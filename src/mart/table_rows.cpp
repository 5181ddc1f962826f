// The ways in which a MartPlan reads the mart's own table.

#include "analysis/restriction.hpp"
#include "mart/plan.hpp"
#include "pg/operators.hpp"

namespace late_arrival::mart {

Query* MartPlan::table_query(const DateSet& dates, const char* suffix) const {
  const pg::AsRole role = as_owner();
  Query* query = pg::prepare_select(fmt::format("SELECT {}, tableoid, ctid FROM {} {}",
                                                pg::quoted_list(pg::names_of(shape_.columns())),
                                                pg::name_of(mart_.table).sql(), suffix));
  if (const std::optional<int> date = shape_.date()) {
    analysis::restrict_to_dates({{query, 1, mart_.table},
                                 shape_.columns()[*date].number,
                                 shape_.zone(),
                                 mart_.config.date_encoding},
                                dates);
  }
  return query;
}

void MartPlan::read_table(const DateSet& dates, const pg::HeldSnapshot& snapshot,
                          const RowHandler& on_row) const {
  if (!dates.empty()) select(table_query(dates, ""), dates, snapshot, on_row);
}

std::vector<BusinessDate> MartPlan::dates_in_table(std::vector<BusinessDate> dates,
                                                   const pg::HeldSnapshot& snapshot) const {
  std::vector<BusinessDate> present;
  if (std::erase(dates, std::nullopt) > 0) {
    const DateSet undated{std::nullopt};
    const pg::SettingScope planning;
    if (shape_.date()) pg::SettingScope::insist_on_indexes();
    select(table_query(undated, "LIMIT 1"), undated, snapshot,
           [&](TupleTableSlot& /*row*/) { present.emplace_back(); });
  }
  if (dates.empty()) return present;

  const pg::TableColumn& column = shape_.columns()[shape_.date().value()];
  std::vector<Day> days;
  days.reserve(dates.size());
  for (const BusinessDate date : dates) days.push_back(*date);
  const auto [lower, upper] = analysis::bounds_of(
      {{nullptr, 1, mart_.table}, column.number, shape_.zone(), mart_.config.date_encoding}, days);
  stream_by_index(
      fmt::format(
          "SELECT day FROM unnest($1::date[], $2::{0}, $3::{0}) AS d(day, low, high) WHERE EXISTS "
          "(SELECT FROM {1} m WHERE m.{2} >= d.low AND m.{2} < d.high OFFSET 0)",
          pg::type_name(lower.type), pg::name_of(mart_.table).sql(), pg::quoted(column.name)),
      {}, {pg::to_value(days), lower, upper}, snapshot, [&](TupleTableSlot& row) {
        present.emplace_back(pg::from_value<Day>(pg::value_of(row, 0)));
      });
  return present;
}

void MartPlan::stream_by_index(const std::string& text, const pg::RowSets& named_rows,
                               const std::vector<pg::Value>& parameters,
                               const pg::HeldSnapshot& snapshot, const RowHandler& on_row) const {
  const pg::SettingScope planning;
  pg::SettingScope::insist_on_indexes();
  pg::stream({pg::lasting(text), snapshot.get(), true, named_rows, true}, parameters, on_row);
}

}  // namespace late_arrival::mart
