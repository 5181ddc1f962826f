#include "catalog/marts.hpp"

#include "catalog/consumers.hpp"
#include "catalog/date_encodings.hpp"
#include "catalog/locks.hpp"
#include "catalog/mart_days.hpp"
#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "catalog/watermarks.hpp"

namespace late_arrival::catalog::marts {

std::optional<Mart> find(TableId id) {
  const pg::Result rows = store::read_set_up(R"(
      SELECT t.table_oid, t.table_name, m.query, m.date_column, m.grain, m.every, m.refreshed_column,
             m.time_zone
      FROM mart m, located_table t
      WHERE m.mart_id = $1 AND t.table_id = $1)",
                                             id);
  if (rows.empty()) return std::nullopt;
  const pg::Row row = rows.front();
  return Mart{
      id,
      row.optional<Oid>(0).value_or(InvalidOid),
      row.get<std::string>(1),
      {row.get<std::string>(2), row.optional<std::string>(3), row.get<std::vector<std::string>>(4),
       row.optional<Interval>(5), row.optional<std::string>(6), row.get<std::string>(7),
       date_encodings::of_table(id)}};
}

std::optional<Mart> of_table(Oid table) {
  const std::optional<TableId> id = tables::id_of(table);
  return id ? find(*id) : std::nullopt;
}

Mart require(TableId id) {
  if (std::optional<Mart> mart = find(id)) return *std::move(mart);
  throw pg::Error{ERRCODE_UNDEFINED_OBJECT,
                  fmt::format("\"{}\" is no longer a mart", tables::name_of(id).name)};
}

Mart require(Oid table) {
  if (std::optional<Mart> mart = of_table(table)) return *std::move(mart);
  throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("\"{}\" is not a mart", pg::name_of(table).name)}
      .hint("The view late_arrival.marts lists the marts; late_arrival.create_mart adds one.");
}

Mart require_readable(Oid table) {
  Mart mart = require(table);
  if (pg::can_read_all(GetUserId(), table)) return mart;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt::format("permission denied for mart {}", mart.name)}
      .hint("This needs SELECT on the whole table, with no row security in effect.");
}

void require_dates(const Mart& mart) {
  if (mart.config.date_column) return;
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("mart \"{}\" has no date column", mart.name)}
      .hint("Select a date in its query, and name it as date_column if it is not inferred.");
}

bool had_query(const Mart& mart, const pg::HeldSnapshot& snapshot) {
  return !store::run_at(snapshot, "SELECT FROM mart WHERE mart_id = $1 AND query = $2", mart.id,
                        mart.config.query)
              .empty();
}

std::vector<TableId> all() {
  return store::run("SELECT mart_id FROM mart ORDER BY mart_id").column<TableId>();
}

bool save(TableId id, const MartConfig& config) {
  date_encodings::save(id, config.date_encoding);
  return store::run(R"(
      MERGE INTO mart m USING (SELECT) one ON m.mart_id = $1
      WHEN NOT MATCHED THEN
        INSERT (mart_id, query, date_column, grain, every, refreshed_column, time_zone)
        VALUES ($1, $2, $3, $4, $5, $6, $7)
      WHEN MATCHED AND (query, date_column, grain, every, refreshed_column, time_zone)
                       IS DISTINCT FROM ($2, $3, $4, $5, $6, $7) THEN
        UPDATE SET (query, date_column, grain, every, refreshed_column, time_zone)
                 = ($2, $3, $4, $5, $6, $7))",
                    id, config.query, config.date_column, config.grain, config.every,
                    config.refreshed_column, config.time_zone)
             .processed() > 0;
}

void remove(TableId id) {
  store::run("DELETE FROM mart WHERE mart_id = $1", id);
  date_encodings::save(id, DateEncoding::yyyymmdd);
  mart_days::forget(id);
  consumers::remove(id);
  set_inputs(id, {});
}

std::vector<TableId> inputs_of(TableId mart) {
  return store::read_set_up("SELECT source_id FROM subscription WHERE consumer_id = $1 ORDER BY 1",
                            mart)
      .column<TableId>();
}

std::vector<TableId> marts_read_by(TableId mart) {
  return store::read_set_up(
             "SELECT mart_id FROM subscription JOIN mart ON mart_id = source_id "
             "WHERE consumer_id = $1 ORDER BY 1",
             mart)
      .column<TableId>();
}

std::vector<TableId> readers_of(TableId input) {
  return store::read_set_up(
             "SELECT mart_id FROM subscription JOIN mart ON mart_id = consumer_id "
             "WHERE source_id = $1 ORDER BY 1",
             input)
      .column<TableId>();
}

bool has_subscribers(TableId input) {
  return !store::run("SELECT FROM subscription WHERE source_id = $1", input).empty();
}

void set_inputs(TableId mart, const std::vector<TableId>& inputs) {
  for (const TableId input : inputs) locks::acquire(locks::Purpose::subscribe, input, ShareLock);
  store::run("DELETE FROM subscription WHERE consumer_id = $1", mart);
  watermarks::keep_only(mart, inputs);
  store::run("INSERT INTO subscription (consumer_id, source_id) SELECT $1, unnest($2)", mart,
             inputs);
}

}  // namespace late_arrival::catalog::marts
