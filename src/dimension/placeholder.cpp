#include "dimension/placeholder.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/operators.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace late_arrival::dimension {
namespace {

constexpr std::string_view kUnknown = "Unknown";

pg::Error unfit(const Table& table, const std::string& why) {
  return pg::Error{
      ERRCODE_INVALID_TABLE_DEFINITION,
      fmt::format("dimension \"{}\" cannot have placeholders", pg::name_of(table.oid).name)}
      .detail(why)
      .hint("Give the column a value in \"unknown\" or a default, or pass inferred => NULL.");
}

// The columns that must not be given the text 'Unknown': those in a foreign key, and those in a
// unique index that includes neither the surrogate key nor a column of the natural key.
std::vector<std::int32_t> constrained_columns(const Table& table) {
  std::vector<std::int32_t> keys{table.surrogate_key ? table.surrogate_key->number : 0};
  for (const Column& column : table.natural_key) keys.push_back(column.number);
  return catalog::store::run(R"(
      SELECT unnest(conkey)::integer FROM pg_constraint WHERE conrelid = $1 AND contype = 'f'
      UNION
      SELECT unnest(indkey::smallint[]) FROM pg_index
      WHERE indrelid = $1 AND indisunique AND NOT indkey::smallint[]::integer[] && $2)",
                             table.oid, keys)
      .column<std::int32_t>();
}

bool can_say_unknown(const Column& column) {
  int32 typmod = column.typmod;
  const Oid base = pg::call(getBaseTypeAndTypmod, column.type, &typmod);
  return pg::call(TypeCategory, base) == TYPCATEGORY_STRING &&
         (typmod < 0 || typmod - VARHDRSZ >= std::ssize(kUnknown));
}

bool has_default(const Column& column) {
  return column.has_default || pg::call(get_typdefault, column.type) != nullptr;
}

std::string typed(const std::string& literal, const Column& column) {
  return fmt::format("{}::{}", literal, pg::type_name(column.type, column.typmod));
}

}  // namespace

std::vector<Filling> placeholder_of(const Table& table) {
  std::vector<Filling> fillings{{table.inferred.value(), "true"}};
  if (table.valid_from)
    fillings.push_back({*table.valid_from, typed("'-infinity'", *table.valid_from)});
  if (table.valid_to) fillings.push_back({*table.valid_to, table.open_end()});
  if (table.is_current) fillings.push_back({*table.is_current, "true"});
  if (table.surrogate_key && !table.surrogate_key->generated &&
      !has_default(*table.surrogate_key)) {
    throw unfit(table,
                fmt::format("Its surrogate key \"{}\" has no default.", table.surrogate_key->name))
        .hint("Make it an identity column or give it a default, or pass inferred => NULL.");
  }

  const auto given =
      catalog::store::run("SELECT jsonb_object_keys($1::jsonb)", table.config.unknown)
          .column<std::string>();
  const std::vector<std::int32_t> constrained = constrained_columns(table);
  for (const Column& column : table.attributes()) {
    if (std::ranges::count(given, column.name) > 0) {
      fillings.push_back(
          {column, fmt::format("(SELECT {} FROM pg_catalog.jsonb_to_record({}) AS given({}))",
                               pg::quoted(column.name),
                               pg::call(quote_literal_cstr, table.config.unknown.c_str()),
                               pg::column_definition(column))});
    } else if (has_default(column)) {
      continue;
    } else if (can_say_unknown(column) && std::ranges::count(constrained, column.number) == 0) {
      fillings.push_back({column, typed(fmt::format("'{}'", kUnknown), column)});
    } else {
      fillings.push_back({column, typed("NULL", column)});
    }
  }
  return fillings;
}

void require_valid_placeholder(const Table& table) {
  const std::vector<Filling> fillings = placeholder_of(table);
  const AsOwnerOf owner{table.oid};
  std::vector<std::int32_t> filled;
  std::vector<std::int32_t> alike;  // not NULL, and the same in every placeholder
  for (const auto& [column, value] : fillings) {
    filled.push_back(column.number);
    bool is_null = false;
    const std::string probe = fmt::format("SELECT {}", value);
    if (const auto error =
            pg::attempt([&] { is_null = pg::execute(probe).scalar<pg::Value>().is_null; })) {
      throw unfit(table, fmt::format("Column \"{}\" cannot take its value: {}.", column.name,
                                     error->what()));
    }
    if (!is_null) alike.push_back(column.number);
    if (is_null && column.not_null)
      throw unfit(table, fmt::format("Column \"{}\" is NOT NULL and has no value.", column.name));
  }

  const pg::Result unique = catalog::store::run(R"(
      SELECT indexrelid::regclass::text FROM pg_index
      WHERE indrelid = $1 AND indisunique AND indpred IS NULL AND indkey::smallint[]::integer[] <@ $2)",
                                                table.oid, alike);
  if (!unique.empty()) {
    throw unfit(table, fmt::format("A second one would break its unique index {}.",
                                   unique.front().get<std::string>(0)))
        .hint("Leave the column out of \"unknown\", or keep placeholders out of the index.");
  }

  const std::string row = join(fillings, ", ", [](const Filling& filling) {
    return fmt::format("{} AS {}", filling.value, pg::quoted(filling.column.name));
  });
  for (const pg::Row& check : catalog::store::run(R"(
      SELECT conname::text, pg_get_expr(conbin, conrelid) FROM pg_constraint
      WHERE conrelid = $1 AND contype = 'c' AND conkey::integer[] <@ $2)",
                                                  table.oid, filled)) {
    if (pg::execute(fmt::format("SELECT FROM (SELECT {}) placeholder WHERE NOT ({})", row,
                                check.get<std::string>(1)))
            .empty())
      continue;
    throw unfit(table,
                fmt::format("One would break its constraint \"{}\".", check.get<std::string>(0)));
  }
}

}  // namespace late_arrival::dimension
