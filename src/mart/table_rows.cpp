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

std::pair<pg::Value, pg::Value> MartPlan::bounds_of(const std::vector<Day>& days) const {
  return analysis::bounds_of({{nullptr, 1, mart_.table},
                              shape_.columns()[shape_.date().value()].number,
                              shape_.zone(),
                              mart_.config.date_encoding},
                             days);
}

std::string MartPlan::partition_filter(const DateSet& dates,
                                       std::vector<pg::Value>& parameters) const {
  constexpr std::size_t kMaxRanges = 32;
  const std::optional<int> date = shape_.date();
  if (!date || dates.has_undated() || dates.empty() || !pg::is_partitioned(mart_.table))
    return "true";
  std::vector<Day> firsts;
  std::vector<Day> lasts;
  std::vector<std::string> ranges;
  for (const DayRange range : dates.covering_ranges(kMaxRanges)) {
    firsts.push_back(range.first);
    lasts.push_back(range.last);
    ranges.push_back(fmt::format("m.{0} >= (${1})[{3}] AND m.{0} < (${2})[{3}]",
                                 pg::quoted(shape_.columns()[*date].name), parameters.size() + 1,
                                 parameters.size() + 2, firsts.size()));
  }
  parameters.insert(parameters.end(), {bounds_of(firsts).first, bounds_of(lasts).second});
  return fmt::format("({})", join(ranges, " OR "));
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
  DateSet wanted;
  for (const BusinessDate date : dates) {
    days.push_back(*date);
    wanted.add(date);
  }
  const auto [lower, upper] = bounds_of(days);
  std::vector<pg::Value> parameters{pg::to_value(days), lower, upper};
  const std::string filter = partition_filter(wanted, parameters);
  stream_by_index(
      fmt::format(
          "SELECT day FROM unnest($1::date[], $2::{0}, $3::{0}) AS d(day, low, high) WHERE EXISTS "
          "(SELECT FROM {1} m WHERE m.{2} >= d.low AND m.{2} < d.high AND {3} OFFSET 0)",
          pg::type_name(lower.type), pg::name_of(mart_.table).sql(), pg::quoted(column.name),
          filter),
      {}, parameters, snapshot,
      [&](TupleTableSlot& row) { present.emplace_back(pg::get<Day>(row, 0)); });
  return present;
}

void MartPlan::stream_by_index(const std::string& text, const pg::RowSets& named_rows,
                               const std::vector<pg::Value>& parameters,
                               const pg::HeldSnapshot& snapshot, const RowHandler& on_row) const {
  const pg::SettingScope planning;
  pg::SettingScope::insist_on_indexes();
  const bool keeps_plan = !pg::is_partitioned(mart_.table);
  pg::stream({keeps_plan ? pg::lasting(text) : text.c_str(), snapshot.get(), keeps_plan, named_rows,
              keeps_plan},
             parameters, on_row);
}

}  // namespace late_arrival::mart
