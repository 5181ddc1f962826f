#include "setup/mart_table.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/form.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace late_arrival::setup {
namespace {

std::vector<pg::Column> with_refreshed_column(std::vector<pg::Column> columns,
                                              const catalog::MartConfig& config) {
  if (config.refreshed_column) columns.push_back({*config.refreshed_column, TIMESTAMPTZOID});
  return columns;
}

void require_fit(const pg::OpenTable& table, const pg::TableColumn& column,
                 const std::vector<pg::Column>& wanted, const catalog::MartConfig& config) {
  const auto value = std::ranges::find(wanted, column.name, &pg::Column::name);
  if (value == wanted.end()) {
    throw pg::Error{
        ERRCODE_INVALID_TABLE_DEFINITION,
        fmt::format(R"(query of mart "{}" lacks its column "{}")", table.name(), column.name)}
        .detail("A column that no run writes would go stale.")
        .hint("Select the column too, or drop it with ALTER TABLE first.");
  }
  const bool fits = column.name == config.refreshed_column
                        ? column.type == TIMESTAMPTZOID || column.type == TIMESTAMPOID
                        : can_hold(column, *value);
  if (fits && !column.generated) return;
  throw pg::Error{ERRCODE_DATATYPE_MISMATCH,
                  fmt::format(R"(column "{}" of table "{}" cannot hold the mart's values)",
                              column.name, table.name())}
      .detail(column.generated ? "It is generated."
                               : fmt::format("It has type {}, and the values have type {}.",
                                             pg::call(format_type_be, column.type),
                                             pg::call(format_type_be, value->type)))
      .hint("Cast the value in the query, or change the column with ALTER TABLE first.");
}

}  // namespace

// A narrower integer raises an error on overflow, and a declared scale is the user's choice.  But
// an integer column must not round fractions, nor a date column cut off times.
bool can_hold(const pg::Column& column, const pg::Column& value) {
  Oid target = pg::call(getBaseType, column.type);
  Oid source = pg::call(getBaseType, value.type);
  if (pg::is_integer(target) && pg::is_integer(source)) return true;
  if (target == NUMERICOID && (source == FLOAT4OID || source == FLOAT8OID)) return true;
  return pg::call(can_coerce_type, 1, &source, &target, COERCION_IMPLICIT);
}

Oid create_table(const pg::TableName& name, const std::vector<pg::Column>& columns,
                 const catalog::MartConfig& config) {
  // Free space on each page allows HOT updates, so a corrected row needs no new index entries.
  catalog::store::run_user_ddl(
      fmt::format("CREATE TABLE {} ({}) WITH (fillfactor = 90)", name.sql(),
                  join(with_refreshed_column(columns, config), ", ", pg::column_definition)));
  // The grain may contain NULLs, so its index cannot be the replica identity.  Without one, a
  // publication of the table would make updates and deletes fail.
  catalog::store::run_user_ddl(fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", name.sql()));
  return pg::find_table(name);
}

void fit_table(Oid table, const std::vector<pg::Column>& columns,
               const catalog::MartConfig& config) {
  std::vector<pg::Column> missing = with_refreshed_column(columns, config);
  {
    const pg::OpenTable open{table, AccessShareLock};
    for (const pg::TableColumn& column : open.columns()) require_fit(open, column, missing, config);
    std::erase_if(missing,
                  [&](const pg::Column& column) { return open.column(column.name).has_value(); });
  }
  for (const pg::Column& column : missing) {
    catalog::store::run_user_ddl(fmt::format(
        "ALTER TABLE {} ADD COLUMN {}", pg::name_of(table).sql(), pg::column_definition(column)));
  }
}

void copy_rows(Oid from, Oid to, const ColumnRenames& renames) {
  const std::vector<std::string> names =
      renames.applied_to(pg::names_of(pg::OpenTable{from, AccessShareLock}.columns()));
  std::vector<std::string> shared = pg::names_of(pg::OpenTable{to, AccessShareLock}.columns());
  std::erase_if(shared,
                [&](const std::string& name) { return std::ranges::count(names, name) == 0; });
  const pg::AsRole as_owner{pg::owner_of(to), "UTC"};
  pg::execute(fmt::format("DELETE FROM {}", pg::name_of(to).sql()));
  if (shared.empty()) return;
  pg::execute(fmt::format("INSERT INTO {} ({}) SELECT {} FROM {} AS replaced ({})",
                          pg::name_of(to).sql(), pg::quoted_list(shared), pg::quoted_list(shared),
                          pg::name_of(from).sql(), pg::quoted_list(names)));
}

}  // namespace late_arrival::setup
