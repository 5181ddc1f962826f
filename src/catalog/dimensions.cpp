#include "catalog/dimensions.hpp"

#include <algorithm>

#include "catalog/members.hpp"
#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::catalog::dimensions {
namespace {

using Names = std::vector<std::string>;

bool needs(const Dimension& dimension, const std::string& column) {
  const DimensionConfig& config = dimension.config;
  return std::ranges::count(config.natural_key, column) > 0 || config.surrogate_key == column ||
         config.inferred == column || config.valid_from == column || config.valid_to == column ||
         config.is_current == column;
}

void require_unneeded(TableId table, const std::string& column) {
  const std::optional<Dimension> dimension = find(table);
  const bool is_linked = std::ranges::any_of(links_of(table), [&](const DimensionLink& link) {
    return link.source == table &&
           (std::ranges::count(link.natural_key, column) > 0 || link.surrogate_key == column);
  });
  if (!is_linked && !(dimension && needs(*dimension, column))) return;
  throw pg::Error{
      ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
      fmt::format(R"(cannot drop column "{}" of table "{}")", column, tables::name_of(table).name)}
      .detail("Facts find their members by it.")
      .hint(is_linked ? "Call late_arrival.unlink first."
                      : "Call late_arrival.untrack_dimension first.");
}

bool has_inclusive_end(TableId id) {
  return !store::awaits_update() &&
         !store::read_set_up("SELECT FROM inclusive_end WHERE dimension_id = $1", id).empty();
}

}  // namespace

std::optional<Dimension> find(TableId id) {
  const pg::Result rows = store::read_set_up(R"(
      SELECT natural_key, surrogate_key, inferred, unknown::text, valid_from, valid_to, is_current, overwrite
      FROM dimension WHERE dimension_id = $1)",
                                             id);
  if (rows.empty()) return std::nullopt;
  const pg::Row row = rows.front();
  const auto name = [&](std::size_t column) { return row.optional<std::string>(column); };
  return Dimension{id,
                   tables::oid_of(id),
                   {row.get<Names>(0), name(1), name(2), row.get<std::string>(3), name(4), name(5),
                    name(6), row.get<Names>(7), has_inclusive_end(id)}};
}

std::optional<Dimension> of_table(Oid table) {
  const std::optional<TableId> id = tables::id_of(table);
  return id ? find(*id) : std::nullopt;
}

Dimension require(Oid table) {
  if (std::optional<Dimension> dimension = of_table(table)) return *std::move(dimension);
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("table \"{}\" is not a tracked dimension", pg::name_of(table).name)}
      .hint("Call late_arrival.track_dimension on it first.");
}

void save(TableId id, const DimensionConfig& config) {
  remove(id);
  if (config.inclusive_end) store::run("INSERT INTO inclusive_end (dimension_id) VALUES ($1)", id);
  store::run(R"(
      INSERT INTO dimension (dimension_id, natural_key, surrogate_key, inferred, unknown,
                             valid_from, valid_to, is_current, overwrite)
      VALUES ($1, $2, $3, $4, $5::jsonb, $6, $7, $8, $9))",
             id, config.natural_key, config.surrogate_key, config.inferred, config.unknown,
             config.valid_from, config.valid_to, config.is_current, config.overwrite);
}

void remove(TableId id) {
  store::run("DELETE FROM dimension WHERE dimension_id = $1", id);
  if (has_inclusive_end(id)) store::run("DELETE FROM inclusive_end WHERE dimension_id = $1", id);
}

std::vector<DimensionLink> links_of(TableId table) {
  std::vector<DimensionLink> links;
  for (const pg::Row& row : store::run(R"(
      SELECT source_id, dimension_id, natural_key, surrogate_key FROM link
      WHERE $1 IN (source_id, dimension_id) ORDER BY dimension_id, source_id, natural_key)",
                                       table)) {
    links.push_back({row.get<TableId>(0), row.get<TableId>(1), row.get<Names>(2),
                     row.optional<std::string>(3)});
  }
  return links;
}

// A surrogate key column has one link, so naming it again replaces that link.
void save(const DimensionLink& link) {
  store::run(
      "DELETE FROM link WHERE source_id = $1 AND (dimension_id = $2 AND natural_key = $3 OR "
      "surrogate_key = $4)",
      link.source, link.dimension, link.natural_key, link.surrogate_key);
  store::run(
      "INSERT INTO link (source_id, dimension_id, natural_key, surrogate_key) "
      "VALUES ($1, $2, $3, $4)",
      link.source, link.dimension, link.natural_key, link.surrogate_key);
}

void unlink(TableId source, TableId dimension) {
  store::run("DELETE FROM link WHERE source_id = $1 AND dimension_id = $2", source, dimension);
}

void follow_column(TableId table, const std::string& from, const std::optional<std::string>& to) {
  if (!to) require_unneeded(table, from);
  const std::optional<Dimension> dimension = find(table);
  if (to && dimension && std::ranges::count(dimension->config.natural_key, from) > 0) {
    members::rename_key(table, from, *to);
  }
  members::forget_changes_of(table);
  store::run(R"(
      WITH links AS (
        UPDATE link SET natural_key = array_replace(natural_key, $2, $3),
                        surrogate_key = (array_replace(ARRAY[surrogate_key], $2, $3))[1]
        WHERE source_id = $1 AND $2 = ANY (natural_key || surrogate_key)
      )
      UPDATE dimension
      SET natural_key = array_replace(natural_key, $2, $3),
          overwrite = array_remove(array_replace(overwrite, $2, $3), NULL),
          unknown = CASE WHEN unknown ? $2 AND $3 IS NOT NULL
                         THEN unknown - $2 || jsonb_build_object($3, unknown -> $2) ELSE unknown - $2 END,
          (surrogate_key, inferred, valid_from, valid_to, is_current) = (
            SELECT n[1], n[2], n[3], n[4], n[5]
            FROM array_replace(ARRAY[surrogate_key, inferred, valid_from, valid_to, is_current], $2, $3) n)
      WHERE dimension_id = $1)",
             table, from, to);
}

}  // namespace late_arrival::catalog::dimensions
