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

// track_dimension() checked these types, but ALTER TABLE may have changed them since.
void require_types_kept(const Table& table) {
  const auto require = [&](bool fits, const Column& column, const char* needs) {
    if (fits) return;
    throw pg::Error{ERRCODE_DATATYPE_MISMATCH,
                    fmt::format(R"(column "{}" of dimension "{}" cannot have type {})", column.name,
                                pg::name_of(table.oid).name,
                                pg::call(format_type_with_typemod, column.type, column.typmod))}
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
  // Rounding would otherwise leave gaps or overlaps between versions.
  if (table.config.inclusive_end)
    require(resolution_of(*table.valid_to) == resolution_of(*table.valid_from), *table.valid_to,
            "the precision of valid_from");
}

// The configuration has column names, so lock the table against renames before reading it.
std::optional<Table> load_table(Oid table) {
  pg::call(LockRelationOid, table, AccessShareLock);
  const std::optional<catalog::Dimension> dimension = catalog::dimensions::of_table(table);
  return dimension ? std::optional<Table>{*dimension} : std::nullopt;
}

}  // namespace

std::int64_t resolution_of(const Column& time) {
  int32 digits = time.typmod;
  if (pg::call(getBaseTypeAndTypmod, time.type, &digits) == DATEOID) return USECS_PER_DAY;
  std::int64_t resolution = 1;
  for (; digits >= 0 && digits < MAX_TIMESTAMP_PRECISION; ++digits) resolution *= 10;
  return resolution;
}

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
  std::optional<std::string> value = default_of(end);
  if (!value) {
    value = end.not_null ? "'infinity'" : "NULL";
    // Copy the value that the table's open versions already use.  If they have 9999-12-31, a NULL
    // would drop the new version from every join with BETWEEN.
    if (config.inclusive_end) {
      value = fmt::format(
          "COALESCE((SELECT o.{0} FROM {1} o WHERE o.{0} IS NULL "
          "OR o.{0} OPERATOR(pg_catalog.>=) '{2}-01-01'::pg_catalog.date LIMIT 1), {3})",
          pg::quoted(end.name), sql(), kFarFutureYear, *value);
    }
  }
  return fmt::format("({})::{}", *value, pg::type_name(end.type, end.typmod));
}

std::int64_t Table::end_step() const {
  return config.inclusive_end ? resolution_of(valid_to.value()) : 0;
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
