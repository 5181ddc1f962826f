#include "feed/text_dates.hpp"

#include <algorithm>
#include <array>

#include "core/scoped_value.hpp"
#include "pg/session.hpp"

extern "C" {
#include "parser/parse_coerce.h"
#include "utils/datetime.h"
}

namespace late_arrival::feed {
namespace {

// Looks through domains, arrays, ranges and multiranges.
Oid innermost_type(Oid type) {
  type = pg::call(getBaseType, type);
  for (const auto part_of : {get_element_type, get_range_subtype, get_multirange_range}) {
    if (const Oid part = pg::call(part_of, type); OidIsValid(part)) return innermost_type(part);
  }
  return type;
}

// Parses a date in the given order.  It calls the server's parser at the level where a bad date is
// a return value and not an error.
std::optional<Day> day_in(const std::string& text, int order) {
  const ScopedValue in_that_order{DateOrder, order};
  std::array<char, MAXDATELEN + MAXDATEFIELDS> buffer{};
  std::array<char*, MAXDATEFIELDS> fields{};
  std::array<int, MAXDATEFIELDS> types{};
  int count = 0;
  int kind = 0;
  int offset = 0;
  pg_tm time{};
  fsec_t fraction = 0;
  const bool is_valid = pg::call([&] {
    if (ParseDateTime(text.c_str(), buffer.data(), buffer.size(), fields.data(), types.data(),
                      MAXDATEFIELDS, &count) != 0)
      return false;
#if PG_VERSION_NUM >= 160000
    DateTimeErrorExtra extra{};
    return DecodeDateTime(fields.data(), types.data(), count, &kind, &time, &fraction, &offset,
                          &extra) == 0;
#else
    return DecodeDateTime(fields.data(), types.data(), count, &kind, &time, &fraction, &offset) ==
           0;
#endif
  });
  if (!is_valid || kind != DTK_DATE) return std::nullopt;
  return clamp_day(date2j(time.tm_year, time.tm_mon, time.tm_mday) - POSTGRES_EPOCH_JDATE);
}

}  // namespace

std::optional<std::string> date_order_named(const std::optional<std::string>& argument) {
  if (!argument) return std::nullopt;
  for (const char* order : {"MDY", "DMY"}) {
    if (pg_strcasecmp(argument->c_str(), order) == 0) return order;
  }
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("date_order cannot be \"{}\"", *argument)}
      .hint("Use 'MDY' or 'DMY'. A date that begins with a four-digit year needs neither.");
}

void set_date_order(const std::optional<std::string>& order) {
  if (order) pg::SettingScope::set("datestyle", order->c_str());
}

TextDates::TextDates(const Mapping& mapping, const std::optional<std::string>& order)
    : origin_{mapping.origin().name} {
  if (order) return;
  for (const LoadedColumn& column : mapping.columns()) {
    if (!column.from || pg::call(TypeCategory, column.from->type) != TYPCATEGORY_STRING) continue;
    const Oid type = innermost_type(column.to.type);
    if (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
      columns_.push_back({column.from->name, type != pg::call(getBaseType, column.to.type)});
  }
}

// Most dates are ISO ones, which are not worth parsing twice more.
std::string TextDates::sql() const {
  if (columns_.empty()) return "NULL::text[]";
  const auto text = [](const DateColumn& column) {
    return fmt::format(R"(s.{}::text COLLATE "C")", pg::quoted(column.name));
  };
  const auto is_not_iso = [&](const DateColumn& column) {
    return text(column) + " NOT LIKE '____-__-__%'";
  };
  return fmt::format("CASE WHEN {} THEN ARRAY[{}] END", join(columns_, " OR ", is_not_iso),
                     join(columns_, ", ", text));
}

void TextDates::inspect(pg::Value texts) {
  if (doubt_ || texts.is_null) return;
  const std::vector<pg::Value> values = pg::elements_of(texts.datum);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_null) inspect(columns_[i], pg::text_in(values[i].datum));
  }
}

void TextDates::inspect(const DateColumn& column, std::string_view text) {
  const std::string_view separators = column.has_parts ? "{}[](),\"" : "";
  for (std::size_t at = 0; at < text.size() && !doubt_;) {
    const std::string part{text.substr(at, text.find_first_of(separators, at) - at)};
    at += part.size() + 1;
    const std::optional<Day> month_first = day_in(part, DATEORDER_MDY);
    const std::optional<Day> day_first = day_in(part, DATEORDER_DMY);
    if (month_first && day_first && month_first != day_first)
      doubt_ = {column.name, part, *month_first, *day_first};
  }
}

void TextDates::warn() const {
  if (!doubt_) return;
  pg::report(WARNING,
             fmt::format(R"(column "{}" of "{}" has dates that could be read both ways)",
                         doubt_->column, origin_),
             fmt::format(R"("{}" was read as {}, and could be {}.)", doubt_->text,
                         pg::to_text(doubt_->month_first), pg::to_text(doubt_->day_first)),
             "Say which comes first, the month or the day, with date_order => 'MDY' or 'DMY'.");
}

}  // namespace late_arrival::feed
