// Setting up dimensions: track_dimension() and untrack_dimension().

#include <algorithm>

#include "capture/watch.hpp"
#include "catalog/installation.hpp"
#include "catalog/members.hpp"
#include "catalog/store.hpp"
#include "dimension/changes.hpp"
#include "dimension/placeholder.hpp"
#include "journal/journal.hpp"
#include "mart/plan.hpp"
#include "pg/sorter.hpp"
#include "setup/arguments.hpp"
#include "setup/define_mart.hpp"
#include "setup/dimension_rows.hpp"
#include "setup/links.hpp"
#include "setup/replacement.hpp"
#include "update/resume.hpp"

namespace late_arrival::setup {
namespace {

using Names = std::vector<std::string>;

bool is_boolean(const pg::TableColumn& column) {
  return column.type == BOOLOID && !column.generated;
}

bool is_key(const pg::TableColumn& column) { return pg::is_sortable(column.type); }

std::string unknown_from(const pg::Call& call, const pg::OpenTable& table) {
  const auto members = pg::json_members(call.required<pg::Value>(4));
  if (!members) {
    throw untrackable(table.oid(), ERRCODE_INVALID_PARAMETER_VALUE,
                      "\"unknown\" is not a JSON object.")
        .hint(R"(Write it as in '{"region": "n/a"}'.)");
  }
  pg::JsonObject object;
  for (const auto& [name, value] : *members) {
    object.add(pg::call(pstrdup, table.match_column(name).name.c_str()), value);
  }
  return pg::json_text(object.finish());
}

catalog::DimensionConfig dimension_config_from(const pg::Call& call, const pg::OpenTable& table) {
  Names used;
  const auto column = [&](const std::optional<std::string>& name,
                          bool (*fits)(const pg::TableColumn&), const char* hint) {
    if (!name) return name;
    const pg::TableColumn found = table.match_column(*name);
    if (!fits(found)) {
      throw untrackable(table.oid(), ERRCODE_DATATYPE_MISMATCH,
                        fmt::format("Column \"{}\" has type {}.", found.name,
                                    pg::call(format_type_be, found.type)))
          .hint(hint);
    }
    if (found.is_virtual) {
      throw untrackable(
          table.oid(), ERRCODE_FEATURE_NOT_SUPPORTED,
          fmt::format("Column \"{}\" is virtual, so triggers cannot read it.", found.name))
          .hint("Generate it as STORED.");
    }
    if (std::ranges::count(used, found.name) > 0) {
      throw untrackable(table.oid(), ERRCODE_INVALID_PARAMETER_VALUE,
                        fmt::format("Column \"{}\" is named twice.", found.name))
          .hint("Give each column one job.");
    }
    return std::optional{used.emplace_back(found.name)};
  };
  const auto columns = [&](int position, bool (*fits)(const pg::TableColumn&), const char* hint) {
    Names names = call.names(position).value_or(Names{});
    for (std::string& name : names) name = column(name, fits, hint).value_or(name);
    return names;
  };
  const auto flag = call.optional<std::string>(3);
  if (flag && !table.has_column_like(*flag)) {
    throw untrackable(table.oid(), ERRCODE_UNDEFINED_COLUMN,
                      fmt::format("It has no column \"{}\" to mark placeholders.", *flag))
        .hint(
            "Add a boolean column of that name, or pass inferred => NULL to look members up only.");
  }

  const char* a_key = "A key needs a type that can be sorted.";
  const char* a_flag = "Name a boolean column.";
  const char* a_time = "Name a date, timestamp or timestamptz column.";
  catalog::DimensionConfig config{columns(1, is_key, a_key),
                                  column(call.optional<std::string>(2), is_key, a_key),
                                  column(flag, is_boolean, a_flag),
                                  unknown_from(call, table),
                                  column(call.optional<std::string>(5), holds_times, a_time),
                                  column(call.optional<std::string>(6), holds_times, a_time),
                                  column(call.optional<std::string>(7), is_boolean, a_flag),
                                  columns(
                                      8, [](const pg::TableColumn& any) { return !any.generated; },
                                      "Name columns that can be written."),
                                  call.added(9, false)};
  if (config.natural_key.empty()) {
    throw untrackable(table.oid(), ERRCODE_INVALID_PARAMETER_VALUE, "It has no natural key.")
        .hint("Name the columns that identify a member.");
  }
  if (!config.valid_from && (config.valid_to || config.is_current || !config.overwrite.empty())) {
    throw untrackable(table.oid(), ERRCODE_INVALID_PARAMETER_VALUE,
                      "valid_to, is_current and overwrite describe versions.")
        .hint("Name valid_from too, or leave them out.");
  }
  if (config.inclusive_end && !config.valid_to) {
    throw untrackable(table.oid(), ERRCODE_INVALID_PARAMETER_VALUE,
                      "inclusive_end describes valid_to.")
        .hint("Name valid_to too, or leave it out.");
  }
  if (config.valid_from && config.valid_to &&
      table.match_column(*config.valid_from).type != table.match_column(*config.valid_to).type) {
    throw untrackable(table.oid(), ERRCODE_DATATYPE_MISMATCH,
                      "valid_from and valid_to have different types.")
        .hint("Give both the same type.");
  }
  return config;
}

// A look-up without an index would read the whole table for each member.
void index_natural_key(const dimension::Table& table) {
  const pg::Result indexes = catalog::store::run(
      "SELECT FROM pg_index WHERE indrelid = $1 AND indkey[0] = ANY ($2) AND indisvalid AND "
      "indpred IS NULL",
      table.oid, std::vector{std::int32_t{table.natural_key.front().number}});
  if (indexes.empty())
    catalog::store::run_user_ddl(fmt::format("CREATE INDEX ON {} ({})", table.sql(),
                                             pg::quoted_list(table.config.natural_key)));
}

void require_plain_table(Oid table) {
  capture::require_watchable(table);
  const std::optional<catalog::Source> source = catalog::sources::of_table(table);
  if (catalog::marts::of_table(table) || (source && source->config.is_tracked())) {
    throw untrackable(table, ERRCODE_WRONG_OBJECT_TYPE, "It is a source or a mart.")
        .hint("A table can be only one of the three.");
  }
  capture::require_standalone(table);
}

void track(Oid oid, const catalog::DimensionConfig& config) {
  const catalog::tables::Inherit inherit = catalog::tables::Inherit::from_dropped_or_renamed;
  if (const std::optional<TableId> id = catalog::tables::foresee_id(oid, inherit)) {
    lock_readers(*id);
    dimension::lock_for_remapping(*id);
  }
  pg::lock_table(oid, ShareRowExclusiveLock);
  const auto [id, replaced] = catalog::tables::enrol(oid, inherit);
  const std::optional<catalog::Source> retired =
      replaced ? retire_predecessor(id, *replaced) : std::nullopt;

  const dimension::Table table{catalog::Dimension{id, oid, config}};
  check_rows_of(table);
  if (table.inferred) {
    dimension::require_valid_placeholder(table);
    index_natural_key(table);
  }
  const std::optional<catalog::Dimension> before = catalog::dimensions::find(id);
  if (replaced || !before || before->config.natural_key != config.natural_key ||
      before->config.valid_from != config.valid_from) {
    catalog::members::forget_sightings(id);
  }
  // Changes that version 0.1.0 recorded identify members by the old configuration's keys.
  catalog::members::forget_changes_of(id);

  const std::optional<catalog::Source> watched = catalog::sources::find(id);
  if (!replaced && (!watched || capture::Watch{*watched}.fault()))
    journal::touch(id, DateSet::everything(), ChangeKind::dimension);
  catalog::sources::save(id, {});
  catalog::dimensions::save(id, config);
  reinstall_triggers(id);
  if (replaced) take_over_readers(id, *replaced, retired);
  dimension::list_placeholders(table);
  relink(id);
}

}  // namespace

SQL_FUNCTION(track_dimension) {
  catalog::installation::require_ready("late_arrival.track_dimension()");
  const auto table = call.required<Oid>(0);
  pg::require_ownership(table);
  require_plain_table(table);
  const catalog::DimensionConfig config =
      dimension_config_from(call, pg::OpenTable{table, AccessShareLock});
  update::resume();

  const std::optional<catalog::Dimension> existing = catalog::dimensions::of_table(table);
  const std::optional<catalog::Source> source = catalog::sources::of_table(table);
  if (existing && source && existing->config == config && !capture::Watch{*source}.fault() &&
      !capture::Watch{*source}.is_outdated()) {
    catalog::tables::confirm_name(existing->id);
  } else {
    track(table, config);
  }
  return pg::kVoid;
}

SQL_FUNCTION(untrack_dimension) {
  catalog::installation::require_ready("late_arrival.untrack_dimension()");
  const auto table = call.required<Oid>(0);
  pg::require_ownership(table);
  const TableId id = catalog::dimensions::require(table).id;
  lock_readers(id);
  dimension::lock_for_remapping(id);
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(id)) {
    if (OidIsValid(catalog::tables::oid_of(link.source))) {
      throw pg::Error{ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                      fmt::format("cannot untrack dimension \"{}\"", pg::name_of(table).name)}
          .detail(fmt::format("Table \"{}\" is linked to it.",
                              catalog::tables::name_of(link.source).name))
          .hint("Call late_arrival.unlink first.");
    }
    catalog::dimensions::unlink(link.source, id);
  }
  catalog::dimensions::remove(id);
  catalog::members::forget_placeholders(id);
  catalog::members::forget_sightings(id);
  reinstall_triggers(id);
  mart::release_unread({id});
  return pg::kVoid;
}

}  // namespace late_arrival::setup
