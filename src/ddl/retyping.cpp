#include "ddl/retyping.hpp"

#include <algorithm>
#include <set>

#include "capture/watch.hpp"
#include "catalog/tables.hpp"
#include "mart/inputs.hpp"
#include "pg/nodes.hpp"
#include "setup/links.hpp"
#include "setup/rebind.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
}

namespace late_arrival::ddl {
namespace {

// The command reaches a table's inheritance children too.  It takes no lock.
std::vector<TableId> known_tables_under(Oid table) {
  std::vector<Oid> family{table};
  if (!pg::is_partitioned(table))
    family = pg::oids_of(pg::call(find_all_inheritors, table, NoLock, nullptr));
  std::vector<TableId> ids;
  for (const Oid member : family) {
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
  std::vector<std::string> columns;
  for (const auto* step : pg::items_of<AlterTableCmd>(command.cmds)) {
    if (step->subtype == AT_AlterColumnType) columns.emplace_back(step->name);
  }
  return columns;
}

void release_columns(Oid table, const std::vector<std::string>& columns) {
  const std::vector<TableId> ids = known_tables_under(table);
  if (ids.empty()) return;
  mart::lock_with_marts_above(readers_of(ids));
  pg::lock_table(table, AccessExclusiveLock);

  for (const TableId reader : readers_of(ids)) setup::release_for_retyping(reader);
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
  for (const TableId reader : readers_of(ids)) setup::rebind_after_retyping(reader);
}

}  // namespace late_arrival::ddl
