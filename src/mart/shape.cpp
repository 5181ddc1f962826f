#include "mart/shape.hpp"

#include <algorithm>

#include "core/tolerance.hpp"
#include "pg/query.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::mart {

pg::Error broken(const catalog::Mart& mart, const std::string& why, const std::string& remedy) {
  return pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   fmt::format("mart \"{}\" is broken", mart.name)}
      .detail(why)
      .hint(remedy);
}

std::string reason_in(const pg::Error& error) {
  const bool says_broken = error.sqlstate() == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
                           error.data()->detail != nullptr;
  return says_broken ? error.data()->detail
                     : fmt::format("Its query now fails: {}", error.summary());
}

Shape::Shape(const catalog::Mart& mart) : zone_{pg::TimeZone::named(mart.config.time_zone)} {
  const catalog::MartConfig& config = mart.config;
  const pg::OpenTable table{mart.table, AccessShareLock};
  columns_ = table.columns();
  std::erase_if(columns_,
                [&](const pg::Column& column) { return column.name == config.refreshed_column; });
  if (config.refreshed_column && !table.column(*config.refreshed_column)) {
    throw broken(mart, fmt::format("Its table has no column \"{}\".", *config.refreshed_column));
  }

  for (const std::string& name : config.grain) {
    const auto column = std::ranges::find(columns_, name, &pg::Column::name);
    if (column == columns_.end() || !pg::is_sortable(column->type)) {
      throw broken(mart,
                   fmt::format("Its table has no column \"{}\" that can serve as a key.", name));
    }
    keys_.push_back(static_cast<int>(column - columns_.begin()));
    if (name != config.date_column) continue;
    const std::optional<pg::DateType> type = pg::date_type_of(column->type, config.date_encoding);
    if (!type) throw broken(mart, fmt::format("Its column \"{}\" does not hold dates.", name));
    date_ = keys_.back();
    date_type_ = *type;
  }
  for (int position = 0; position < std::ssize(columns_); ++position) {
    base_types_.push_back(pg::call(getBaseType, columns_[position].type));
    encoders_.emplace_back(base_types_.back());
    if (std::ranges::count(keys_, position) == 0) measures_.push_back(position);
  }
}

std::vector<pg::Column> Shape::columns_and(std::initializer_list<pg::Column> more) const {
  std::vector<pg::Column> columns{columns_.begin(), columns_.end()};
  columns.insert(columns.end(), more);
  return columns;
}

std::vector<pg::Column> Shape::columns_and_address() const {
  return columns_and({{"tableoid", OIDOID}, {"ctid", TIDOID}});
}

BusinessDate Shape::date_of(const TupleTableSlot& row) const {
  return date_ ? date_of(pg::value_of(row, *date_)) : std::nullopt;
}

BusinessDate Shape::date_of(pg::Value value) const {
  return date_ ? pg::day_of(date_type_, {value.datum, value.is_null}, zone_) : std::nullopt;
}

pg::Value Shape::value_of_date(Day date) const {
  std::int64_t value = number_of(date);
  if (pg::is_key(date_type_)) {
    value = pg::key_of_day(date_type_, date, zone_);
  } else if (date_type_ != pg::DateType::date) {
    value = pg::midnight_of(date);
    if (date_type_ == pg::DateType::timestamptz) value = zone_.earliest_at(value);
  }
  return {columns_[date_.value()].type, Int64GetDatum(value), false};
}

double Shape::tolerance(int position) const {
  if (!is_float(position)) return 0;
  return base_types_[position] == FLOAT8OID ? kDoubleTolerance : kRealTolerance;
}

// 1.5 and 1.50 are one figure.  Other values are the same only if they are stored the same, since
// a type's own equality may hide a difference that a reader sees, or may not exist.
bool Shape::same_value(int position, Datum left, Datum right) const {
  switch (base_types_[position]) {
    case FLOAT8OID:
      return nearly_equal(DatumGetFloat8(left), DatumGetFloat8(right), kDoubleTolerance);
    case FLOAT4OID:
      return nearly_equal(DatumGetFloat4(left), DatumGetFloat4(right), kRealTolerance);
    case NUMERICOID:
      return pg::call([&] { return DatumGetBool(DirectFunctionCall2(numeric_eq, left, right)); });
    default:
      return pg::is_identical({base_types_[position], left, false},
                              {base_types_[position], right, false});
  }
}

bool Shape::same_measures(const TupleTableSlot& left, const TupleTableSlot& right) const {
  return std::ranges::all_of(measures_, [&](int at) {
    if (left.tts_isnull[at] || right.tts_isnull[at])
      return left.tts_isnull[at] == right.tts_isnull[at];
    return left.tts_values[at] == right.tts_values[at] ||
           same_value(at, left.tts_values[at], right.tts_values[at]);
  });
}

pg::Value Shape::object_of(const TupleTableSlot& row, const std::vector<int>& positions) const {
  pg::JsonObject object;
  for (const int at : positions) {
    object.add(columns_[at].name, encoders_[at].encode(pg::value_of(row, at), zone_));
  }
  return object.finish();
}

pg::Value Shape::grain_of(const TupleTableSlot& row) const { return object_of(row, keys_); }

pg::Value Shape::measures_of(const TupleTableSlot* row) const {
  return row != nullptr ? object_of(*row, measures_) : pg::kNullJson;
}

pg::Value Shape::impact_of(const TupleTableSlot* before, const TupleTableSlot* after) const {
  pg::JsonObject object;
  for (const int at : measures_) {
    if (!encoders_[at].is_number()) continue;
    const auto figure = [&](const TupleTableSlot* row) {
      return encoders_[at].to_numeric(row != nullptr ? pg::value_of(*row, at) : pg::Value{});
    };
    object.add(columns_[at].name, pg::json_number(pg::subtract(figure(after), figure(before))));
  }
  return object.finish();
}

}  // namespace late_arrival::mart
