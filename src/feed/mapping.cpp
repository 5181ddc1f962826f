#include "feed/mapping.hpp"

#include <algorithm>

#include "catalog/dimensions.hpp"
#include "catalog/sources.hpp"
#include "pg/operators.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace late_arrival::feed {
namespace {

// The columns that our own triggers fill: class_column, lag_column and surrogate keys.
std::vector<std::string> filled_columns(Oid target) {
  const std::optional<catalog::Source> source = catalog::sources::covering(target);
  if (!source) return {};
  std::vector<std::string> names;
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(source->id)) {
    if (link.source == source->id && link.surrogate_key) names.push_back(*link.surrogate_key);
  }
  for (const auto& stamp : {source->config.class_column, source->config.lag_column}) {
    if (stamp) names.push_back(*stamp);
  }
  return names;
}

LoadedColumn loaded_from(const pg::OpenTable& origin, const pg::TableColumn& to, bool is_updated) {
  const pg::TableColumn from = origin.match_column(to.name);
  std::string value = pg::converted("s", from, to);
  if (OidIsValid(to.collation))
    value = fmt::format("({} COLLATE {})", value, pg::collation_name(to.collation));
  return {to, value, from, is_updated};
}

std::string in_target(const LoadedColumn& column) { return "t." + pg::quoted(column.to.name); }

// SQL for whether the value equals the target's.  Text is compared bytewise, so that a change of
// case counts even in a case-insensitive collation.  A type without equality is compared as text.
std::string is_same(const LoadedColumn& column, const std::string& value) {
  const Oid type = pg::call(getBaseType, column.to.type);
  const std::string held = in_target(column);
  if (pg::call(TypeCategory, type) == TYPCATEGORY_STRING || !pg::can_compare(type, type))
    return fmt::format(R"(({})::text COLLATE "C" IS NOT DISTINCT FROM {}::text)", value, held);
  return fmt::format("coalesce({}, num_nulls({}, {}) = 2)",
                     pg::equals(value, type, held, column.to.type), value, held);
}

}  // namespace

Mapping::Mapping(const pg::OpenTable& origin, const pg::OpenTable& target,
                 const std::vector<std::string>& key)
    : origin_{pg::name_of(origin.oid())}, target_{target.oid()}, key_size_{key.size()} {
  for (const pg::TableColumn& column : target.match_columns(key))
    columns_.push_back(loaded_from(origin, column, false));

  const std::vector<std::string> filled = filled_columns(target_);
  for (const pg::TableColumn& column : target.columns()) {
    if (column.generated || std::ranges::count(key, column.name) > 0 ||
        std::ranges::count(filled, column.name) > 0)
      continue;
    if (origin.has_column_like(column.name)) {
      columns_.push_back(loaded_from(origin, column, !column.is_identity));
    } else {
      lacking_.push_back(column);
    }
  }
}

bool Mapping::supply(const std::string& name, const std::string& value, bool is_updated) {
  const auto column = std::ranges::find(lacking_, name, &pg::TableColumn::name);
  if (column == lacking_.end()) return false;
  const std::string type = pg::type_name(pg::call(getBaseType, column->type));
  columns_.push_back({*column, fmt::format("({})::{}", value, type), std::nullopt, is_updated});
  lacking_.erase(column);
  return true;
}

void Mapping::require(const std::function<bool(const pg::TableColumn&)>& is_needed) const {
  const auto column = std::ranges::find_if(lacking_, is_needed);
  if (column == lacking_.end()) return;
  throw pg::Error{ERRCODE_UNDEFINED_COLUMN,
                  fmt::format(R"(column "{}" of table "{}" is missing from "{}")", column->name,
                              pg::name_of(target_).name, origin_.name)}
      .hint("Columns match by name. Add or rename it, in a view if need be.");
}

std::vector<pg::Column> Mapping::row_columns() const {
  std::vector<pg::Column> columns;
  columns.reserve(columns_.size());
  for (const LoadedColumn& column : columns_) {
    columns.push_back({fmt::format("c{}", columns.size()), pg::call(getBaseType, column.to.type),
                       -1, column.to.collation});
  }
  return columns;
}

std::vector<std::string> Mapping::values() const {
  std::vector<std::string> values;
  std::ranges::transform(columns_, std::back_inserter(values), &LoadedColumn::value);
  return values;
}

std::vector<std::string> Mapping::values_in(const char* alias) const {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < columns_.size(); ++i)
    values.push_back(fmt::format("{}.c{}", alias, i));
  return values;
}

std::string Mapping::same_key(const std::vector<std::string>& values) const {
  std::vector<std::string> conditions;
  for (std::size_t i = 0; i < key_size_; ++i) {
    const Oid type = columns_[i].to.type;
    conditions.push_back(
        pg::equals(values[i], pg::call(getBaseType, type), in_target(columns_[i]), type));
  }
  return join(conditions, " AND ");
}

std::string Mapping::differs(const std::vector<std::string>& values) const {
  std::vector<std::string> conditions{"true"};
  for (std::size_t i = key_size_; i < columns_.size(); ++i) {
    if (columns_[i].from && columns_[i].is_updated)
      conditions.push_back(is_same(columns_[i], values[i]));
  }
  return fmt::format("NOT ({})", join(conditions, " AND "));
}

std::string Mapping::likenesses(const std::vector<std::string>& values) const {
  const auto letter = [](Likeness likeness) { return static_cast<char>(likeness); };
  std::vector<std::string> letters;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    letters.push_back(fmt::format(
        "CASE WHEN num_nulls({}) = 1 THEN '{}' WHEN {} THEN '{}' ELSE '{}' END",
        in_target(columns_[i]), letter(Likeness::target_is_null), is_same(columns_[i], values[i]),
        letter(Likeness::same), letter(Likeness::different)));
  }
  return fmt::format("array_to_string(ARRAY[{}], '')", join(letters, ", "));
}

void Mapping::require_key(const TupleTableSlot& row) const {
  for (std::size_t i = 0; i < key_size_; ++i) {
    if (!row.tts_isnull[i]) continue;
    throw pg::Error{ERRCODE_NULL_VALUE_NOT_ALLOWED,
                    fmt::format(R"(key column "{}" of "{}" is null in some row)",
                                columns_[i].to.name, origin_.name)}
        .hint("Correct the row, or leave it out with a view.");
  }
}

}  // namespace late_arrival::feed
