#include "setup/mart_request.hpp"

#include <algorithm>

#include "capture/watch.hpp"
#include "mart/definition.hpp"
#include "pg/session.hpp"
#include "pg/time_zone.hpp"
#include "setup/inference.hpp"
#include "setup/policy.hpp"

extern "C" {
#include "catalog/namespace.h"
}

namespace late_arrival::setup {
namespace {

// As in SQL: an unqualified name means the table on the search path, else a new one in the first
// schema of the path.
void locate(MartRequest& request, const std::string& name) {
  RangeVar* target = pg::parse_table_name(name, "mart");
  request.table = pg::call([&] { return RangeVarGetRelid(target, NoLock, true); });
  if (OidIsValid(request.table)) {
    request.name = pg::name_of(request.table);
    pg::require_ownership(request.table);
    if (const char kind = pg::call(get_rel_relkind, request.table);
        kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
      throw pg::Error{ERRCODE_DUPLICATE_TABLE,
                      fmt::format("\"{}\" already exists, and is not a table", request.name.name)}
          .hint("Drop it first, or give the mart another name.");
    }
    capture::require_guardable(request.table);
    return;
  }
  const Oid schema = pg::call(RangeVarGetCreationNamespace, target);
  if (pg::call(isAnyTempNamespace, schema)) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("mart \"{}\" cannot be temporary", target->relname)}
        .hint("Name a permanent schema.");
  }
  request.name = {pg::call(get_namespace_name, schema), target->relname};
}

Query* parse_in_zone(const std::string& text, const std::string& mart, const std::string& zone) {
  const pg::SettingScope formats;
  pg::SettingScope::pin_formats(zone);
  return mart::definition::parse(text, mart);
}

void analyse(MartRequest& request, const std::string& text, const Keys& given) {
  const std::string& mart = request.name.name;
  const Oid owner = OidIsValid(request.table) ? pg::owner_of(request.table) : GetUserId();
  const auto expand = [&](const std::string& zone) {
    request.query = parse_in_zone(text, mart, zone);
    const pg::AsRole as_owner{owner, zone};
    // A grain can be inferred only through WITH queries that are inlined.
    const std::size_t max_scans = given.grain ? mart::kMaxInlinedScans : 1000;
    Query* expanded = mart::expand(request.query, mart, mart::any_day, max_scans).query;
    request.leaves = mart::leaves_of(expanded);
    return expanded;
  };

  // Timestamp literals must be parsed in the sources' time zone, but the sources are known only
  // after parsing.  So parse in UTC first, and again if the zone turns out to be another.
  Query* expanded = expand("UTC");
  for (const mart::Leaf& leaf : request.leaves) {
    if (!leaf.input) capture::require_watchable(leaf.scan.table);
  }
  catalog::MartConfig& config = request.config;
  config.time_zone = time_zone_of(request.leaves);
  if (config.time_zone != "UTC") expanded = expand(config.time_zone);
  config.query = mart::definition::text_of(request.query, config.time_zone);

  const pg::AsRole as_owner{owner, config.time_zone};
  infer_keys(config, given, expanded, request.leaves, mart);
}

std::optional<Interval> checked_length(const std::optional<Interval>& given, const char* argument,
                                       const std::string& mart, const char* hint) {
  if (!given || pg::length_of(*given)) return given;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format(R"("{}" of mart "{}" must be from 0 to 100 years)", argument, mart)}
      .hint(hint);
}

std::optional<std::string> refreshed_column_from(const pg::Call& call, const MartRequest& request) {
  std::optional<std::string> name = call.optional<std::string>(5);
  if (!name) return name;
  const auto is_meant = [&](const pg::Column& column) {
    return pg::differ_in_case_alone(column.name, *name);
  };
  if (name->empty() || name->size() >= NAMEDATALEN ||
      std::ranges::any_of(mart::definition::columns_of(request.query), is_meant)) {
    throw pg::Error{
        ERRCODE_INVALID_COLUMN_DEFINITION,
        fmt::format(R"(mart "{}" cannot have refreshed column "{}")", request.name.name, *name)}
        .hint("Give a name of 1 to 63 bytes that the query does not use.");
  }
  if (!OidIsValid(request.table)) return name;
  const pg::OpenTable table{request.table, AccessShareLock};
  return std::ranges::any_of(table.columns(), is_meant) ? table.match_column(*name).name : *name;
}

}  // namespace

MartRequest mart_request_from(const pg::Call& call) {
  MartRequest request;
  locate(request, call.required<std::string>(0));
  analyse(request, call.required<std::string>(1), {call.optional<std::string>(2), call.names(3)});
  request.config.every =
      checked_length(call.optional<Interval>(4), "every", request.name.name,
                     "Use '0' to run after each commit, or NULL to run by hand only.");
  request.timeout =
      checked_length(call.optional<Interval>(12), "timeout", request.name.name,
                     "Use '0' for no limit, or NULL for that of late_arrival.run_timeout.");
  request.config.refreshed_column = refreshed_column_from(call, request);
  request.policy = policy_from(call, request.name.name, request.config);
  std::vector<std::string> columns = pg::names_of(mart::definition::columns_of(request.query));
  if (request.config.refreshed_column) columns.push_back(*request.config.refreshed_column);
  request.renames = {call.added(13, pg::object_of({})), columns, request.name.name};
  return request;
}

}  // namespace late_arrival::setup
