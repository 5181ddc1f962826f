// Dropped tables, partitions, columns, triggers and mart definitions.

#include <boost/container/flat_set.hpp>

#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "claim/models.hpp"
#include "ddl/events.hpp"
#include "ddl/figures.hpp"
#include "ddl/late_alerts.hpp"
#include "ddl/replaced_marts.hpp"
#include "ddl/watched.hpp"
#include "journal/revisions.hpp"
#include "mart/definition.hpp"
#include "run/alterations.hpp"
#include "setup/define_mart.hpp"

namespace late_arrival::ddl {
namespace {

using Ids = boost::container::flat_set<TableId>;

// What one command dropped.  All of it is recorded before any mart is checked, since a check would
// trip over a dropped object that is not on record yet.
struct Losses {
  Ids tables;
  Ids lost_partitions;
  Ids lost_columns;
  Ids lost_triggers;
  Ids lost_definitions;
};

void note_table(const pg::TableName& name, Losses& losses) {
  claim::forget_model(name);
  const std::optional<TableId> id = catalog::tables::follow_drop(name);
  if (!id) return;
  for (const TableId root : capture::roots_of(*id)) losses.lost_partitions.insert(root);
  capture::Watch::remove(*id, InvalidOid);
  // As after TRUNCATE: they would be applied to whatever rows the next table of this name has.
  journal::forget_revisions(*id);
  losses.tables.insert(*id);
}

void note_view(const pg::TableName& name, Losses& losses) {
  if (const std::optional<TableId> mart = mart::definition::mart_of_view(name.name))
    losses.lost_definitions.insert(*mart);
}

std::vector<TableId> families_of(const pg::TableName& name) {
  const Oid table = pg::find_table(name);
  return OidIsValid(table) ? watched_families(table) : std::vector<TableId>{};
}

void note_column(const pg::TableName& table, const std::string& column, Losses& losses) {
  for (const TableId id : families_of(table)) {
    catalog::sources::follow_column(id, column, std::nullopt);
    journal::rename_revised_column(id, column, std::nullopt);
    losses.lost_columns.insert(id);
  }
}

void note_trigger(const pg::TableName& table, const std::string& trigger, Losses& losses) {
  if (!capture::Watch::is_our_trigger(trigger)) return;
  for (const TableId id : families_of(table)) losses.lost_triggers.insert(id);
}

Losses note_losses() {
  Losses losses;
  for (const pg::Row& row : catalog::store::run(R"(
      SELECT object_type, address_names[1], address_names[2], address_names[3]
      FROM pg_event_trigger_dropped_objects()
      WHERE object_type IN ('table', 'foreign table', 'view', 'materialized view', 'table column', 'trigger')
        AND NOT is_temporary)")) {
    const auto type = row.get<std::string>(0);
    const pg::TableName name{row.get<std::string>(1), row.get<std::string>(2)};
    if (name.schema == pg::kInternalSchema) {
      if (type == "view") note_view(name, losses);
      continue;
    }
    if (type != "table column" && type != "trigger") note_table(name, losses);
    if (type == "table column") note_column(name, row.get<std::string>(3), losses);
    if (type == "trigger") note_trigger(name, row.get<std::string>(3), losses);
  }
  return losses;
}

}  // namespace

void after_drop(Node* statement, const char* command) {
  const Losses losses = note_losses();
  for (const TableId id : losses.tables) {
    const std::optional<catalog::Mart> mart = catalog::marts::find(id);
    if (!mart) continue;
    refuse_dbt_drop(*mart, statement);
    run::record_drop(*mart, command);
    setup::unbind(id);
  }
  if (!catalog::installation::is_active()) return;
  for (const TableId id : losses.lost_partitions) {
    if (const std::optional<capture::Watch> watch = watch_of(id)) watch->follow_partitions();
    record_partitions_of_mart(id, command);
  }
  for (const TableId id : losses.lost_columns) {
    refuse_dbt_column_drop(id);
    // ALTER TABLE may go on to change other columns, and is recorded when it ends.
    if (!IsA(statement, AlterTableStmt)) record_columns_of_mart(id, command);
    follow_columns(id);
  }
  for (const TableId id : losses.lost_triggers) distrust(id);
  for (const TableId id : losses.lost_definitions) check_mart(id);
}

}  // namespace late_arrival::ddl
