#include "feed/origin.hpp"

#include <algorithm>
#include <array>

#include "feed/sequence.hpp"
#include "pg/session.hpp"

extern "C" {
#include "parser/parse_coerce.h"
#include "utils/acl.h"
}

namespace late_arrival::feed {
namespace {

pg::Error wrong_type(const pg::OpenTable& origin, const pg::TableColumn& column,
                     const char* argument) {
  return pg::Error{ERRCODE_DATATYPE_MISMATCH,
                   fmt::format(R"(column "{}" of "{}" cannot serve as {})", column.name,
                               origin.name(), argument)}
      .detail(fmt::format("It has type {}.", pg::call(format_type_be, column.type)));
}

}  // namespace

Oid origin_of(const catalog::Feed& feed) {
  if (const Oid origin = pg::find_table(feed.config.origin); OidIsValid(origin)) return origin;
  const Oid successor = pg::find_table(feed.declared_origin);
  if (!OidIsValid(successor)) {
    throw pg::Error{ERRCODE_UNDEFINED_TABLE,
                    fmt::format(R"(origin "{}" of feed "{}" does not exist)",
                                feed.config.origin.name, feed.name)}
        .hint("Create it again, or call late_arrival.create_feed with another.");
  }
  catalog::feeds::return_to_declared_origin(feed.name);
  return successor;
}

void require_origin(const pg::OpenTable& origin, Oid target) {
  if (origin.oid() == target) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("cannot load \"{}\" from itself", origin.name())}
        .hint("Name the table that the rows come from.");
  }
  constexpr std::array kKinds{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_VIEW,
                              RELKIND_MATVIEW, RELKIND_FOREIGN_TABLE};
  if (std::ranges::count(kKinds, origin.form().relkind) == 0) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("cannot load rows from \"{}\"", origin.name())}
        .hint("Name a table, a view or a foreign table.");
  }
}

std::pair<pg::TableColumn, pg::DateType> modification_column(const pg::OpenTable& origin,
                                                             const std::string& name) {
  const pg::TableColumn column = origin.match_column(name);
  const std::optional<pg::DateType> type = pg::date_type_of(column.type);
  if (type && !pg::is_key(*type)) return {column, *type};
  throw wrong_type(origin, column, "modified_at")
      .hint("Name a date, timestamp or timestamptz column.");
}

pg::TableColumn void_column(const pg::OpenTable& origin, const std::string& name) {
  pg::TableColumn column = origin.match_column(name);
  if (pg::call(getBaseType, column.type) == BOOLOID) return column;
  throw wrong_type(origin, column, "voided").hint("Name a boolean column.");
}

pg::TableColumn sequence_column(const pg::OpenTable& origin, const std::string& name) {
  pg::TableColumn column = origin.match_column(name);
  if (position_text("s", column)) return column;
  throw wrong_type(origin, column, "sequence")
      .hint("Name a column of numbers, text, times, pg_lsn, uuid or bytea.");
}

void read_in_stored_order() {
  pg::SettingScope::set("max_parallel_workers_per_gather", "0");
  pg::SettingScope::set("synchronize_seqscans", "off");
}

std::string is_not_empty(const pg::OpenTable& snapshot) {
  const bool reads_all =
      pg::call(pg_class_aclcheck, snapshot.oid(), GetUserId(), ACL_SELECT) == ACLCHECK_OK;
  std::vector<std::string> conditions{"false"};
  for (const pg::TableColumn& column : snapshot.columns()) {
    if (!reads_all && pg::call(pg_attribute_aclcheck, snapshot.oid(), column.number, GetUserId(),
                               ACL_SELECT) != ACLCHECK_OK)
      continue;
    const std::string name = pg::quoted(column.name);
    conditions.push_back(pg::call(TypeCategory, column.type) == TYPCATEGORY_STRING
                             ? fmt::format(R"(s.{}::text COLLATE "C" <> '')", name)
                             : fmt::format("NOT s.{} IS NULL", name));
  }
  return fmt::format("({})", join(conditions, " OR "));
}

}  // namespace late_arrival::feed
