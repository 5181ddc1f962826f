#include "ddl/retyping.hpp"

#include <algorithm>
#include <set>

#include "capture/watch.hpp"
#include "catalog/installation.hpp"
#include "catalog/tables.hpp"
#include "ddl/late_alerts.hpp"
#include "mart/definition.hpp"
#include "mart/inputs.hpp"
#include "pg/nodes.hpp"
#include "setup/links.hpp"
#include "setup/rebind.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace late_arrival::ddl {
namespace {

// The command reaches a table's partitions and inheritance children too.  This takes no lock.
std::vector<Oid> family_of(Oid table) {
  return pg::oids_of(pg::call(find_all_inheritors, table, NoLock, nullptr));
}

std::vector<TableId> known_tables_under(Oid table) {
  const bool covers_all = pg::is_partitioned(table) && catalog::sources::of_table(table);
  std::vector<TableId> ids;
  for (const Oid member : covers_all ? std::vector{table} : family_of(table)) {
    if (const std::optional<TableId> id = catalog::tables::id_of(member)) ids.push_back(*id);
  }
  return ids;
}

std::vector<TableId> readers_of(const std::vector<TableId>& inputs) {
  std::set<TableId> readers;
  for (const TableId id : inputs)
    std::ranges::copy(catalog::marts::readers_of(id), std::inserter(readers, readers.end()));
  return {readers.begin(), readers.end()};
}

template <typename Wanted>
std::vector<std::string> columns_in(const AlterTableStmt& command, Wanted is_wanted) {
  std::vector<std::string> columns;
  for (const auto* step : pg::items_of<AlterTableCmd>(command.cmds)) {
    if (is_wanted(*step)) columns.emplace_back(step->name);
  }
  return columns;
}

// The source, if its triggers name one of the columns.
std::optional<catalog::Source> dated_by(TableId id, const std::vector<std::string>& columns) {
  std::optional<catalog::Source> source = catalog::sources::find(id);
  const bool is_named = source && std::ranges::any_of(columns, [&](const std::string& name) {
                          const catalog::SourceConfig& config = source->config;
                          return name == config.business_date || name == config.arrived_at ||
                                 name == config.modified_at;
                        });
  return is_named ? source : std::nullopt;
}

}  // namespace

std::vector<std::string> retyped_columns(const AlterTableStmt& command) {
  return columns_in(command,
                    [](const AlterTableCmd& step) { return step.subtype == AT_AlterColumnType; });
}

void release_columns(Oid table, const AlterTableStmt& command) {
  const std::vector<TableId> ids = known_tables_under(table);
  if (ids.empty()) return;
  const auto marts_naming = [&](const std::vector<std::string>& names) {
    return mart::definition::marts_naming(family_of(table), names);
  };
  // If the command also drops, without CASCADE, a column that our views or triggers use, leave them
  // in place so that the server refuses the command.
  const std::vector<std::string> dropped = columns_in(command, [](const AlterTableCmd& step) {
    return step.subtype == AT_DropColumn && step.behavior != DROP_CASCADE;
  });
  if (!marts_naming(dropped).empty() ||
      std::ranges::any_of(ids, [&](TableId id) { return dated_by(id, dropped).has_value(); }))
    return;

  const std::vector<std::string> columns = retyped_columns(command);
  mart::lock_with_marts_above(marts_naming(columns));
  pg::lock_table(table, AccessExclusiveLock);
  for (const TableId mart : marts_naming(columns)) {
    mart::definition::drop(mart);
    check_mart(mart);
  }
  for (const TableId id : ids) {
    if (const auto source = dated_by(id, columns)) capture::Watch::remove(id, source->table);
  }
}

void rebind_columns(Oid table, const std::vector<std::string>& columns) {
  const std::vector<TableId> ids = known_tables_under(table);
  for (const TableId id : ids) {
    const std::optional<catalog::Source> source = dated_by(id, columns);
    if (!source) continue;
    const capture::Watch watch{*source};
    watch.install();
    if (const auto fault = source->has_links ? watch.fault() : std::nullopt) {
      throw pg::Error{ERRCODE_DATATYPE_MISMATCH,
                      fmt::format("linked table \"{}\" needs its business date",
                                  pg::name_of(source->table).name)}
          .detail(*fault)
          .hint("Call late_arrival.unlink first.");
    }
    watch.touch(DateSet::everything(), ChangeKind::touch);
    setup::relink(id);
  }
  for (const TableId reader : readers_of(ids))
    setup::rebind_if_possible(reader, setup::Failure::warns);
}

void follow_renamed_column(TableId input) {
  if (!catalog::installation::is_current()) return;
  for (const TableId reader : catalog::marts::readers_of(input))
    setup::rebind_if_possible(reader, setup::Failure::is_quiet);
}

}  // namespace late_arrival::ddl
