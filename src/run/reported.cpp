// reported(): a mart's table, with what was carried forward added to the dates that it was booked
// on.

#include <algorithm>
#include <map>

#include "catalog/store.hpp"
#include "finality/rules.hpp"
#include "mart/additive.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::run {
namespace {

class AdjustedRows {
 public:
  AdjustedRows(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot,
               const pg::RowWriter& result)
      : mart_{mart},
        snapshot_{snapshot},
        result_{result},
        shape_{mart},
        columns_{pg::OpenTable{mart.table, AccessShareLock}.columns()},
        rows_{pg::collated_for_equality(sorted_columns()), key_positions()} {}

  void emit() {
    const pg::NamedRows booked{"booked",
                               {{"post_on", DATEOID}, {"grain", JSONBOID}, {"impact", JSONBOID}}};
    const DateSet dates = shape_.date() ? find_dates(read_adjustments(booked)) : DateSet{};
    const pg::AsRole as_owner{pg::owner_of(mart_.table), mart_.config.time_zone};
    if (!dates.empty()) sort_adjustments(booked);
    const int date_at = shape_.date() ? position_of(*shape_.date()) : 0;
    pg::run_select(
        pg::prepare_select(fmt::format("SELECT * FROM {}", pg::name_of(mart_.table).sql())),
        snapshot_.get(), [&](TupleTableSlot& row) {
          const pg::RowValues values = pg::values_of(row);
          dates.contains(shape_.date_of(values[date_at])) ? rows_.add(values) : add_row(values);
        });
    if (!dates.empty()) combine();
  }

 private:
  // A sorted row has the table's columns, then an impact if it is an adjustment.
  [[nodiscard]] std::vector<pg::Column> sorted_columns() const {
    std::vector<pg::Column> columns{columns_.begin(), columns_.end()};
    columns.push_back({"", JSONBOID});
    return columns;
  }

  // From a position in the shape, which lacks the refreshed column.
  [[nodiscard]] int position_of(int in_shape) const {
    return static_cast<int>(
        std::ranges::find(columns_, shape_.columns()[in_shape].name, &pg::Column::name) -
        columns_.begin());
  }

  [[nodiscard]] std::vector<int> key_positions() const {
    std::vector<int> positions;
    for (const int at : shape_.keys()) positions.push_back(position_of(at));
    return positions;
  }

  // Adds the carried-forward amounts to `booked`, except those that have been reversed.  Returns
  // the days on which they were booked.
  DateSet read_adjustments(const pg::NamedRows& booked) const {
    DateSet dates;
    const auto add = [&](TupleTableSlot& row) {
      dates.add(pg::get<Day>(row, 0));
      booked.add_row(pg::values_of(row));
    };
    catalog::store::stream(snapshot_, R"(
        SELECT post_on, grain, jsonb_object_agg(key, amount)
        FROM (SELECT business_date, post_on, grain, key, sum(value::numeric) AS amount
              FROM current_adjustment, jsonb_each_text(impact)
              WHERE mart_id = $1 AND post_on IS NOT NULL GROUP BY 1, 2, 3, 4) net
        GROUP BY business_date, post_on, grain HAVING bool_or(amount <> 0))",
                           add, mart_.id);
    return dates;
  }

  // Maps the days of the bookings to mart dates.  They can differ if the mart has since been given
  // a query with longer periods.
  DateSet find_dates(const DateSet& booked_on) {
    DateSet dates;
    if (booked_on.empty()) return dates;
    const mart::MartPlan plan{mart_};
    const finality::Rules rules{plan};
    for (const BusinessDate day : booked_on.listed_dates())
      dates.add(date_of_posting_[day.value()] = rules.date_holding(day.value()));
    additive_ = mart::additive_measures(plan);
    return dates;
  }

  void sort_adjustments(const pg::NamedRows& booked) {
    std::vector<int> keys = shape_.keys();
    std::erase(keys, shape_.date().value());
    std::string text = "SELECT b.post_on, b.impact FROM booked b";
    if (!keys.empty()) {
      text = fmt::format(
          "SELECT b.post_on, b.impact, r.* FROM booked b, jsonb_to_record(b.grain) AS r ({})",
          join(keys, ", ", [&](int at) { return pg::column_definition(shape_.columns()[at]); }));
    }
    pg::stream({text.c_str(), snapshot_.get(), false, {&booked}}, {}, [&](TupleTableSlot& row) {
      pg::RowValues values(columns_.size() + 1);
      values[position_of(shape_.date().value())] =
          shape_.value_of_date(date_of_posting_.at(pg::get<Day>(row, 0)));
      values.back() = pg::value_of(row, 1);
      for (int i = 2; const int at : keys) values[position_of(at)] = pg::value_of(row, i++);
      rows_.add(values);
    });
  }

  // Takes the rows a grain at a time: at most one of the table's, and any number of adjustments.
  void combine() {
    const pg::ScratchContext scratch;
    const TupleTableSlot* row = rows_.next();
    while (row != nullptr) {
      const pg::ContextSwitch per_grain = scratch.fresh();
      pg::RowValues values;
      std::optional<pg::JsonSum> impact;
      for (bool is_same = true; is_same;
           is_same = (row = rows_.next()) != nullptr && rows_.repeats_key()) {
        const pg::Value own = pg::value_of(*row, static_cast<int>(columns_.size()));
        if (!own.is_null) (impact ? *impact : impact.emplace()).add(own);
        if (!own.is_null && !values.empty()) continue;
        values = pg::values_of(*row);
        for (pg::Value& value : values) value = pg::copy_of(value);
      }
      if (impact) adjust(values, impact->total());
      add_row(values);
    }
  }

  void adjust(pg::RowValues& values, pg::Value impact) const {
    for (const int at : shape_.measures()) {
      const pg::TableColumn& column = shape_.columns()[at];
      pg::Value& value = values[position_of(at)];
      const JsonbValue amount = pg::member_of(impact, column.name);
      if (std::ranges::count(additive_, at) == 0) {
        value = {column.type};
      } else if (amount.type != jbvNull) {
        value = pg::number_as(pg::add(shape_.encoder(at).to_numeric(value), pg::number_in(amount)),
                              column.type, column.typmod);
      }
    }
  }

  void add_row(const pg::RowValues& row) const {
    pg::RowValues values(result_.columns()->natts);
    for (std::size_t i = 0; i < columns_.size(); ++i) values[columns_[i].number - 1] = row[i];
    result_.add_row(values);
  }

  const catalog::Mart& mart_;
  const pg::HeldSnapshot& snapshot_;
  const pg::RowWriter& result_;
  mart::Shape shape_;
  std::vector<pg::TableColumn> columns_;
  pg::Sorter rows_;
  std::map<Day, Day> date_of_posting_;
  std::vector<int> additive_;
};

}  // namespace

SQL_FUNCTION(reported) {
  const catalog::Mart mart = catalog::marts::require_readable(call.table_of_row_type(0));
  pg::lock_table(mart.table, AccessShareLock);
  const pg::RowWriter result = call.rows();
  AdjustedRows{mart, pg::HeldSnapshot::of_transaction(), result}.emit();
  return pg::kVoid;
}

}  // namespace late_arrival::run
