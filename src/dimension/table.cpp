#include "dimension/table.hpp"

#include <algorithm>

#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/store.hpp"
#include "pg/operators.hpp"
#include "pg/table_cache.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "storage/lmgr.h"
}

namespace late_arrival::dimension {
namespace {

// Set-up checked the types, but a column may have been given another since.
void require_types_kept(const Table& table) {
  const auto require = [&](bool fits, const Column& column, const char* needs) {
    if (fits) return;
    throw pg::Error{ERRCODE_DATATYPE_MISMATCH,
                    fmt::format(R"(column "{}" of dimension "{}" cannot have type {})", column.name,
                                pg::name_of(table.oid).name, pg::call(format_type_be, column.type))}
        .hint(fmt::format("Give it {}, or call late_arrival.track_dimension without it.", needs));
  };
  for (const auto& flag : {table.inferred, table.is_current}) {
    if (flag) require(flag->type == BOOLOID, *flag, "type boolean");
  }
  if (!table.valid_from) return;
  const std::optional<pg::DateType> time = pg::date_type_of(table.valid_from->type);
  require(time && !pg::is_key(*time), *table.valid_from, "type date, timestamp or timestamptz");
  if (table.valid_to)
    require(table.valid_to->type == table.valid_from->type, *table.valid_to,
            "the type of valid_from");
}

// The configuration names columns, so it is read once the lock keeps them from being renamed.
std::optional<Table> load_table(Oid table) {
  pg::call(LockRelationOid, table, AccessShareLock);
  const std::optional<catalog::Dimension> dimension = catalog::dimensions::of_table(table);
  return dimension ? std::optional<Table>{*dimension} : std::nullopt;
}

}  // namespace

Table::Table(const catalog::Dimension& dimension)
    : id{dimension.id}, oid{dimension.table}, config{dimension.config} {
  const pg::OpenTable table{oid, AccessShareLock};
  const auto column = [&](const std::optional<std::string>& name) {
    return name ? std::optional{table.match_column(*name)} : std::nullopt;
  };
  columns = table.columns();
  natural_key = table.match_columns(config.natural_key);
  surrogate_key = column(config.surrogate_key);
  inferred = column(config.inferred);
  valid_from = column(config.valid_from);
  valid_to = column(config.valid_to);
  is_current = column(config.is_current);
  require_types_kept(*this);
}

bool Table::manages(const Column& column) const {
  const std::string& name = column.name;
  return std::ranges::count(config.natural_key, name) > 0 || name == config.surrogate_key ||
         name == config.inferred || name == config.valid_from || name == config.valid_to ||
         name == config.is_current;
}

std::vector<Column> Table::attributes() const {
  std::vector<Column> attributes = columns;
  std::erase_if(attributes,
                [&](const Column& column) { return manages(column) || column.generated; });
  return attributes;
}

bool Table::survives_filling(const Column& column) const {
  return (column.is_identity || column.name == config.surrogate_key) &&
         std::ranges::count(config.natural_key, column.name) == 0;
}

std::optional<std::string> Table::default_of(const Column& column) const {
  const pg::Result found = catalog::store::run(
      "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = $1 AND adnum = $2", oid,
      std::int32_t{column.number});
  return found.empty() ? std::nullopt : std::optional{found.scalar<std::string>()};
}

std::string Table::open_end() const {
  const Column& end = valid_to.value();
  const std::string value = default_of(end).value_or(end.not_null ? "'infinity'" : "NULL");
  return fmt::format("({})::{}", value, pg::type_name(end.type, end.typmod));
}

pg::Value Table::key_json(std::span<const pg::Value> key) const {
  pg::TimeZone utc = pg::TimeZone::named("UTC");
  pg::JsonObject object;
  for (std::size_t i = 0; i < natural_key.size(); ++i) {
    object.add(natural_key[i].name, pg::JsonEncoder{natural_key[i].type}.encode(key[i], utc));
  }
  return object.finish();
}

std::shared_ptr<const Table> table_of(Oid table) {
  static pg::TableCache<Table> cache;
  if (catalog::installation::is_restoring()) return nullptr;
  return cache.get(table, load_table);
}

AsOwnerOf::AsOwnerOf(Oid table)
    : other_{pg::owner_of(table) != GetUserId() ? std::optional<pg::AsRole>{pg::owner_of(table)}
                                                : std::nullopt} {
  pg::SettingScope::set("row_security", "off");
}

void lock_for_lookup(TableId dimension) {
  catalog::locks::acquire(catalog::locks::Purpose::members, dimension, ShareLock);
}

void lock_for_new_members(TableId dimension) {
  lock_for_lookup(dimension);
  catalog::locks::acquire(catalog::locks::Purpose::members, TableId{});
}

void lock_for_remapping(TableId dimension) {
  catalog::locks::acquire(catalog::locks::Purpose::members, dimension);
}

}  // namespace late_arrival::dimension
