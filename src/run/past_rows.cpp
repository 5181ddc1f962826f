#include "run/past_rows.hpp"

#include <algorithm>

#include "pg/operators.hpp"
#include "pg/query.hpp"

namespace late_arrival::run {
namespace {

bool can_take_as_it_is(const pg::TableColumn& column, const audit::CopiedColumn& copied) {
  const Oid type = column.type == VARCHAROID ? TEXTOID : column.type;
  return pg::is_plain(copied.form) && type == pg::type_with(copied.form) &&
         (column.typmod < 0 || column.typmod == copied.typmod);
}

// If the column was numeric when the value was recorded, the value may be 100.00, which an integer
// column would refuse.  So it is rounded first. add_typed() notices if that changes it.
JsonbValue readable_as(const pg::TableColumn& column, JsonbValue value) {
  if (value.type != jbvNumeric || pg::form_of(column.type) > pg::Form::int8) return value;
  return pg::json_number(pg::call([&] {
    return DatumGetNumeric(
        DirectFunctionCall2(numeric_round, NumericGetDatum(value.val.numeric), Int32GetDatum(0)));
  }));
}

}  // namespace

PastResult::PastResult(const catalog::Mart& mart, Finality finality, const pg::RowWriter& result)
    : mart_{mart},
      finality_{std::move(finality)},
      result_{result},
      shape_{mart},
      images_{"images",
              {{"business_date", DATEOID},
               {"refreshed_at", TIMESTAMPTZOID},
               {"image", JSONBOID},
               {"readable", JSONBOID}}} {
  if (const std::optional<std::string>& name = mart.config.refreshed_column)
    refreshed_ = pg::OpenTable{mart.table, AccessShareLock}.column(*name);
}

audit::PastRows PastResult::rows() {
  return {[this](const audit::PastRow& row) { add(row); },
          [this](const audit::CopiedRow& row) { return add_unchanged(row); },
          [this] {
            images_.clear();
            pg::call(tuplestore_clear, result_.store());
          }};
}

void PastResult::add(const audit::PastRow& row) {
  const pg::Value image = pg::object_of(row.members);
  pg::JsonObject readable;
  for (const pg::TableColumn& column : shape_.columns())
    readable.add(column.name, readable_as(column, pg::member_of(image, column.name)));
  images_.add(row.date, row.refreshed_at, image, readable.finish());
}

void PastResult::match_columns(const std::vector<audit::CopiedColumn>& copied) {
  matched_ = copied;
  places_.clear();
  for (const audit::CopiedColumn& each : copied) {
    const auto column = std::ranges::find(shape_.columns(), each.name, &pg::Column::name);
    if (column == shape_.columns().end() || !can_take_as_it_is(*column, each))
      return places_.clear();
    places_.push_back(column->number - 1);
  }
}

bool PastResult::add_unchanged(const audit::CopiedRow& row) {
  const auto is_same = [](const audit::CopiedColumn& left, const audit::CopiedColumn& right) {
    return left.name == right.name && left.form == right.form && left.typmod == right.typmod;
  };
  if (!std::ranges::equal(row.columns, matched_, is_same)) match_columns(row.columns);
  if (places_.empty() || (refreshed_ && refreshed_->type != TIMESTAMPTZOID)) return false;
  pg::RowValues values(result_.columns()->natts);
  for (std::size_t i = 0; i < places_.size(); ++i) values[places_[i]] = row.values[i];
  if (refreshed_) values[refreshed_->number - 1] = pg::to_value(row.refreshed_at);
  result_.add_row(values);
  return true;
}

void PastResult::finish(const pg::HeldSnapshot& snapshot) {
  if (images_.size() == 0) return;
  const pg::AsRole as_owner{pg::owner_of(mart_.table), mart_.config.time_zone};
  const std::string text = fmt::format(
      "SELECT r.*, i.business_date, i.image, i.refreshed_at::{} FROM images i, "
      "jsonb_to_record(i.readable) AS r ({})",
      refreshed_ ? pg::type_name(refreshed_->type) : "timestamptz",
      join(shape_.columns(), ", ", pg::column_definition));
  const std::optional<pg::Error> error = pg::caught([&] {
    pg::stream({text.c_str(), snapshot.get(), false, {&images_}}, {},
               [&](TupleTableSlot& row) { add_typed(row); });
  });
  if (error) {
    const int category = ERRCODE_TO_CATEGORY(error->sqlstate());
    if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
      throw pg::Error{error->data()};
    throw cannot_give(fmt::format("A column's type has changed since: {}.", error->what()));
  }
  if (!rounded_) return;
  pg::report(
      WARNING,
      fmt::format(R"(past figures of column "{}" of mart "{}" are rounded)", *rounded_, mart_.name),
      "Its type has changed since. The figures of final dates are exact.");
}

// The row has the shape's columns, then the date, the image and the refreshed column.
void PastResult::add_typed(TupleTableSlot& row) {
  const int width = static_cast<int>(shape_.columns().size());
  const auto date = pg::get<BusinessDate>(row, width);
  pg::RowValues values(result_.columns()->natts);
  for (int at = 0; at < width; ++at) {
    const pg::TableColumn& column = shape_.columns()[at];
    const pg::Value value = values[column.number - 1] = pg::value_of(row, at);
    const JsonbValue recorded = pg::member_of(pg::value_of(row, width + 1), column.name);
    if (value.is_null || !pg::is_plain(shape_.encoder(at).form())) continue;
    const std::string was = audit::meaning_of(recorded, shape_.zone());
    if (was == audit::meaning_of(shape_.encoder(at).encode(value, shape_.zone()), shape_.zone()))
      continue;
    if (date && finality_.is_final(*date, shape_.today())) {
      throw cannot_give(
          fmt::format(R"(Column "{}" had {} on {}, which its present type cannot hold.)",
                      column.name, pg::json_text(pg::json_of(recorded)), pg::to_text(*date)));
    }
    rounded_ = column.name;
  }
  if (refreshed_) values[refreshed_->number - 1] = pg::value_of(row, width + 2);
  result_.add_row(values);
}

pg::Error PastResult::cannot_give(const std::string& why) const {
  return pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   fmt::format("past state of mart \"{}\" does not fit its table", mart_.name)}
      .detail(why)
      .hint("Give the column its earlier type, or read late_arrival.audit.");
}

}  // namespace late_arrival::run
