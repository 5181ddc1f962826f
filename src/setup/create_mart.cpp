// Setting up marts: create_mart() and drop_mart().

#include <algorithm>

#include "audit/alerts.hpp"
#include "capture/watch.hpp"
#include "catalog/locks.hpp"
#include "catalog/store.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
#include "run/run.hpp"
#include "setup/define_mart.hpp"
#include "setup/inference.hpp"
#include "setup/mart_table.hpp"
#include "setup/policy.hpp"
#include "touched/board.hpp"
#include "touched/journal.hpp"
#include "touched/shared_set.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "utils/varlena.h"
}

namespace late_arrival::setup {
namespace {

// What a call asks for, with its query analysed.
struct Request {
  pg::TableName name;
  Oid table = InvalidOid;  // if it exists
  MartConfig config;
  PolicyOptions policy;
  Query* query = nullptr;
  std::vector<mart::Leaf> leaves;
};

RangeVar* parse_name(const std::string& name) {
  std::string scratch = name;
  List* parts = NIL;
  if (!pg::call(SplitIdentifierString, scratch.data(), '.', &parts) || parts == NIL ||
      list_length(parts) > 3) {
    throw pg::Error{ERRCODE_INVALID_NAME, fmt("invalid mart name \"{}\"", name)}.hint(
        "Write it as in SQL, such as 'reports.daily' or '\"Daily Sales\"'.");
  }
  const pg::Value given = pg::to_value(name);
  return pg::call([&] {
    return makeRangeVarFromNameList(textToQualifiedNameList(DatumGetTextPP(given.datum)));
  });
}

// As in SQL: an unqualified name means the table on the search path, else a new one in the first
// schema of the path.
void locate(Request& request, const std::string& name) {
  RangeVar* target = parse_name(name);
  request.table = pg::call([&] { return RangeVarGetRelid(target, NoLock, true); });
  if (OidIsValid(request.table)) {
    request.name = pg::name_of(request.table);
    pg::require_ownership(request.table);
    if (const char kind = pg::call(get_rel_relkind, request.table);
        kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
      throw pg::Error{ERRCODE_DUPLICATE_TABLE,
                      fmt("\"{}\" already exists, and is not a table", request.name.name)}
          .hint("Drop it first, or give the mart another name.");
    }
    capture::require_guardable(request.table);
    return;
  }
  const Oid schema = pg::call(RangeVarGetCreationNamespace, target);
  if (pg::call(isAnyTempNamespace, schema)) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt("mart \"{}\" cannot be temporary", target->relname)}
        .hint("Name a permanent schema.");
  }
  request.name = {pg::call(get_namespace_name, schema), target->relname};
}

Query* parse_in_zone(const std::string& text, const std::string& mart, const std::string& zone) {
  const pg::SettingScope formats;
  pg::SettingScope::pin_formats(zone);
  return definition::parse(text, mart);
}

void analyse(Request& request, const std::string& text, const Keys& given) {
  const std::string& mart = request.name.name;
  const Oid owner = OidIsValid(request.table) ? pg::owner_of(request.table) : GetUserId();
  const auto expand = [&](const std::string& zone) {
    request.query = parse_in_zone(text, mart, zone);
    const pg::AsRole as_owner{owner, zone};
    Query* expanded = mart::expand(request.query, mart);
    request.leaves = mart::leaves_of(expanded);
    return expanded;
  };

  // Literals are read in the sources' zone, which is known only once the query has been read.
  Query* expanded = expand("UTC");
  for (const mart::Leaf& leaf : request.leaves) {
    if (!leaf.input) capture::require_watchable(leaf.scan.table);
  }
  MartConfig& config = request.config;
  config.time_zone = time_zone_of(request.leaves, mart);
  if (config.time_zone != "UTC") expanded = expand(config.time_zone);
  config.query = definition::text_of(request.query, config.time_zone);

  const pg::AsRole as_owner{owner, config.time_zone};
  infer_keys(config, given, expanded, request.leaves, mart);
}

std::optional<Interval> schedule_from(const pg::Call& call, const std::string& mart) {
  const std::optional<Interval> every = call.optional<Interval>(4);
  if (!every || pg::length_of(*every)) return every;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt("\"every\" of mart \"{}\" must be from 0 to 100 years", mart)}
      .hint("Use '0' to run after each commit, or NULL to run by hand only.");
}

std::optional<std::string> refreshed_column_from(const pg::Call& call, const Request& request) {
  std::optional<std::string> name = call.optional<std::string>(5);
  if (!name) return name;
  const auto is_meant = [&](const pg::Column& column) {
    return pg_strcasecmp(column.name.c_str(), name->c_str()) == 0;
  };
  if (name->empty() || name->size() >= NAMEDATALEN ||
      std::ranges::any_of(definition::columns_of(request.query), is_meant)) {
    throw pg::Error{ERRCODE_INVALID_COLUMN_DEFINITION,
                    fmt(R"(mart "{}" cannot have refreshed column "{}")", request.name.name, *name)}
        .hint("Give a name of 1 to 63 bytes that the query does not use.");
  }
  if (!OidIsValid(request.table)) return name;
  const pg::OpenTable table{request.table, AccessShareLock};
  return std::ranges::any_of(table.columns(), is_meant) ? table.match_column(*name).name : *name;
}

// Whether the mart already computes what is asked for.
bool is_in_place(const Mart& mart, const MartConfig& wanted) {
  const MartConfig& config = mart.config;
  if (config.query != wanted.query || config.date_column != wanted.date_column ||
      config.grain != wanted.grain || config.refreshed_column != wanted.refreshed_column ||
      config.time_zone != wanted.time_zone) {
    return false;
  }
  return !mart::problem_of(mart) && mart::Plan{mart}.is_subscribed();
}

// A table that another mart merely joined has capture triggers, which a mart does not need.
void stop_capturing(const Request& request) {
  const std::optional<Source> source = sources::of_table(request.table);
  if (!source) return;
  if (source->config.is_tracked() || source->is_dimension) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt("tracked table \"{}\" cannot become a mart", request.name.name)}
        .hint("Give the mart another name, or call late_arrival.untrack first.");
  }
  sources::remove(source->id);
}

// The mart itself, if it has an id yet, and the marts under it.
std::vector<TableId> marts_involved(const Request& request, tables::Inherit inherit) {
  std::vector<TableId> below;
  for (const mart::Leaf& leaf : request.leaves) {
    if (leaf.input && !leaf.input->source) below.push_back(leaf.input->id);
  }
  std::vector<TableId> involved = mart::with_upstream(below);
  if (OidIsValid(request.table)) {
    if (const std::optional<TableId> id = tables::foresee_id(request.table, inherit))
      involved.push_back(*id);
  }
  return involved;
}

// Figures that were signed off must not go with the table that held them.
void continue_history(const Mart& mart, const tables::Predecessor& replaced, bool is_new) {
  if (OidIsValid(replaced.oid)) {
    if (!store::run("SELECT FROM policy WHERE mart_id = $1", mart.id).empty())
      copy_rows(replaced.oid, mart.table);
    return;
  }
  if (!is_new) mart::record_decision(mart, {"create_mart", {}, audit::Action::fill});
  const Finality finality = policies::of_mart(mart.id).finality;
  if (finality.closed_through == kOpenStart && finality.aged_through == kOpenStart) return;
  audit::raise({"refilled", mart.id,
                fmt("mart \"{}\" had final figures when its table was dropped, and starts afresh",
                    mart.name)});
}

// Changes that are waiting are judged by the policy under which they were made.
void change_policy(const Mart& mart, const PolicyOptions& options) {
  const std::vector<Mart> locked = mart::lock_runnable({mart.id});
  for (const Mart& due : locked) mart::reconcile(due, {"create_mart"});
  apply_policy(mart, options);
  mart::reconcile(mart, {"create_mart"});
}

Mart define(Request& request) {
  const bool is_new = !OidIsValid(request.table);
  const auto inherit =
      is_new ? tables::Inherit::from_dropped : tables::Inherit::from_dropped_or_renamed;
  mart::lock_marts(marts_involved(request, inherit));

  const std::vector<pg::Column> columns = definition::columns_of(request.query);
  if (is_new) {
    request.table = create_table(request.name, columns, request.config);
  } else {
    pg::lock_table(request.table, ShareRowExclusiveLock);
    stop_capturing(request);
    mart::require_no_watched_relative(request.table);
    fit_table(request.table, columns, request.config);
  }

  const auto [id, replaced] = tables::enrol(request.table, inherit);
  locks::acquire(locks::Purpose::mart, id);
  if (replaced) retire_predecessor(id, *replaced);
  const std::optional<Mart> before = marts::find(id);
  Mart mart{id, request.table, request.name.name, request.config};
  setup::bind(mart, request.query, mart::tables_of(request.leaves));
  if (replaced) continue_history(mart, *replaced, is_new);
  if (const capture::Watch guard{mart}; !before || guard.fault()) guard.install();

  // A new table is filled before it is closed; any other is closed before it is corrected.
  PolicyOptions options = request.policy;
  if (is_new) options.closed_through.reset();
  apply_policy(mart, options);
  for (const Mart& due : mart::lock_runnable({id})) {
    mart::RunRequest run{"create_mart"};
    if (due.id == id && is_new) run.action = audit::Action::fill;
    run.is_adoption = due.id == id && !before;
    mart::reconcile(due, run);
  }
  if (options != request.policy) apply_policy(mart, request.policy);
  index_table(mart.table, mart.config);

  if (!before || before->config.date_column != mart.config.date_column ||
      before->config.time_zone != mart.config.time_zone) {
    rebind_readers(id, replaced);
  }
  return mart;
}

void advise(const Mart& mart) {
  if (const std::vector<std::string> reasons = mart::Plan{mart}.whole_mart_reasons();
      !reasons.empty()) {
    pg::report(NOTICE, fmt("mart \"{}\" will be recomputed in full", mart.name),
               join(reasons, " "));
  }
  if (mart.config.every && !touched::is_shared()) {
    pg::report(NOTICE, fmt("no background worker is running for mart \"{}\"", mart.name), {},
               "Add late_arrival to shared_preload_libraries, or call late_arrival.reconcile.");
  }
}

}  // namespace

SQL_FUNCTION(create_mart) {
  pg::require_writable("late_arrival.create_mart()");
  Request request;
  locate(request, call.required<std::string>(0));
  analyse(request, call.required<std::string>(1), {call.optional<std::string>(2), call.names(3)});
  request.config.every = schedule_from(call, request.name.name);
  request.config.refreshed_column = refreshed_column_from(call, request);
  request.policy = policy_from(call, request.name.name, request.config);
  mart::resume();

  const std::optional<Mart> existing =
      OidIsValid(request.table) ? marts::of_table(request.table) : std::nullopt;
  if (existing && is_in_place(*existing, request.config)) {
    tables::confirm_name(existing->id);
    if (policies::of_mart(existing->id).options != request.policy)
      change_policy(*existing, request.policy);
    if (marts::save(existing->id, request.config)) touched::note_schedule_change();
  } else {
    advise(define(request));
  }
  return call.result(request.table);
}

SQL_FUNCTION(drop_mart) {
  pg::require_writable("late_arrival.drop_mart()");
  const auto table = call.required<Oid>(0);
  const auto keep_table = call.required<bool>(1);
  pg::require_ownership(table);
  locks::acquire(locks::Purpose::mart, marts::require(table).id);
  const Mart mart = marts::require(table);
  require_unread(mart.id, fmt("cannot drop mart \"{}\"", mart.name));

  capture::Watch::remove(mart.id, table);
  unbind(mart.id);
  if (keep_table) return pg::kVoid;
  const pg::TableName name = pg::name_of(table);
  tables::follow_owner(mart.id);
  store::run_user_ddl(fmt("DROP TABLE {}", name.sql()));
  tables::follow_drop(name);
  return pg::kVoid;
}

}  // namespace late_arrival::setup
