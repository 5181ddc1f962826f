#include "ddl/watched.hpp"

#include "catalog/tables.hpp"
#include "ddl/late_alerts.hpp"
#include "journal/journal.hpp"
#include "mart/meaning.hpp"
#include "mart/plan.hpp"

namespace late_arrival::ddl {

std::optional<capture::Watch> watch_of(TableId id) {
  if (const auto source = catalog::sources::find(id); source && OidIsValid(source->table))
    return capture::Watch{*source};
  if (const auto mart = catalog::marts::find(id); mart && OidIsValid(mart->table))
    return capture::Watch{*mart};
  return std::nullopt;
}

std::vector<TableId> watched_families(Oid table) {
  std::vector<TableId> ids;
  for (const Oid member : pg::with_ancestors(table)) {
    if (const std::optional<TableId> id = catalog::tables::id_of(member); id && watch_of(*id))
      ids.push_back(*id);
  }
  return ids;
}

void check_marts_around(TableId id) {
  check_mart(id);
  for (const TableId reader : catalog::marts::readers_of(id)) check_mart(reader);
}

void distrust(TableId id) {
  if (const std::optional<capture::Watch> watch = watch_of(id)) {
    watch->touch(DateSet::everything(), ChangeKind::touch);
  }
  check_marts_around(id);
}

void follow_columns(TableId id, bool only_renames) {
  // The mart's own table was altered, so recompute it.  A column may have been dropped and added
  // again empty, or have a new type that keeps digits which the old one rounded off.
  if (!only_renames && catalog::marts::find(id)) journal::touch_mart(id, ChangeKind::definition);
  mart::refresh_binding(id);
  for (const TableId reader : catalog::marts::readers_of(id)) {
    // A reader is affected if it uses whole rows, as in to_jsonb(t).  Assume so if its query cannot
    // be analysed.
    bool affected = true;
    pg::attempt(
        [&] { affected = mart::MartPlan{catalog::marts::require(reader)}.reads_whole_rows(); });
    if (affected) journal::touch_mart(reader, ChangeKind::definition);
  }
  check_marts_around(id);
}

}  // namespace late_arrival::ddl
