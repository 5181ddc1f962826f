#include "catalog/sources.hpp"

#include "catalog/date_encodings.hpp"
#include "catalog/dimensions.hpp"
#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::catalog::sources {
namespace {

std::optional<Source> load(TableId id) {
  const pg::Result rows = store::read_set_up(R"(
      SELECT business_date, arrived_at, modified_at, late_after, time_zone, class_column, lag_column,
             EXISTS (SELECT FROM dimension WHERE dimension_id = $1),
             EXISTS (SELECT FROM link WHERE link.source_id = $1), overlap, full_scan_every
      FROM source WHERE source_id = $1)",
                                             id);
  if (rows.empty()) return std::nullopt;
  const pg::Row row = rows.front();
  const auto name = [&](std::size_t column) { return row.optional<std::string>(column); };
  std::optional<Polling> polling;
  if (const auto overlap = row.optional<std::int64_t>(9))
    polling = {*overlap, row.optional<std::int64_t>(10)};
  return Source{id,
                InvalidOid,
                {name(0), name(1), name(2), row.get<std::int32_t>(3), row.get<std::string>(4),
                 name(5), name(6), polling, date_encodings::of_table(id)},
                row.get<bool>(7),
                row.get<bool>(8)};
}

}  // namespace

std::optional<Source> find(TableId id) {
  std::optional<Source> source = load(id);
  if (source) source->table = tables::oid_of(id);
  return source;
}

std::optional<Source> of_table(Oid table) {
  const std::optional<TableId> id = tables::id_of(table);
  std::optional<Source> source = id ? load(*id) : std::nullopt;
  if (source) source->table = table;
  return source;
}

std::optional<Source> covering(Oid table) {
  if (!pg::call(get_rel_relispartition, table)) return of_table(table);
  for (const Oid member : pg::with_ancestors(table)) {
    if (std::optional<Source> source = of_table(member)) return source;
  }
  return std::nullopt;
}

Source require_tracked(Oid table) {
  std::optional<Source> source = of_table(table);
  if (source && source->config.is_tracked()) return *std::move(source);
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("table \"{}\" is not tracked", pg::name_of(table).name)}
      .hint("The view late_arrival.sources lists the tracked tables; late_arrival.track adds one.");
}

std::vector<TableId> all() {
  return store::run("SELECT source_id FROM source ORDER BY source_id").column<TableId>();
}

Source save(TableId id, const SourceConfig& config) {
  remove(id);
  store::run(R"(
      INSERT INTO source (source_id, business_date, arrived_at, modified_at, late_after, time_zone,
                          class_column, lag_column, overlap, full_scan_every)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10))",
             id, config.business_date, config.arrived_at, config.modified_at, config.late_after,
             config.time_zone, config.class_column, config.lag_column,
             config.polling ? std::optional{config.polling->overlap} : std::nullopt,
             config.polling ? config.polling->full_scan_every : std::nullopt);
  date_encodings::save(id, config.date_encoding);
  return find(id).value();
}

void remove(TableId id) {
  if (store::run("DELETE FROM source WHERE source_id = $1", id).processed() > 0)
    date_encodings::save(id, DateEncoding::yyyymmdd);
}

void follow_column(TableId id, const std::string& from, const std::optional<std::string>& to) {
  const std::optional<Source> before = load(id);
  if (!before) return;
  if (before->is_dimension || before->has_links) dimensions::follow_column(id, from, to);
  SourceConfig config = before->config;
  for (auto* column : {&config.class_column, &config.lag_column}) {
    if (*column == from) *column = to;
  }
  // Dropping a date column drops our triggers too.  We keep its name, so that the error can say
  // which column is missing.
  for (auto* column : {&config.business_date, &config.arrived_at, &config.modified_at}) {
    if (*column == from && to) *column = to;
  }
  if (config != before->config) save(id, config);
}

}  // namespace late_arrival::catalog::sources
