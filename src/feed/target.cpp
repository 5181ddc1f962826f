#include "feed/target.hpp"

#include <algorithm>

#include "catalog/marts.hpp"
#include "catalog/store.hpp"
#include "pg/sorter.hpp"
#include "setup/replacement.hpp"

namespace late_arrival::feed {
namespace {

std::vector<std::string> primary_key_of(const pg::OpenTable& table) {
  return catalog::store::run(R"(
      SELECT a.attname::text
      FROM pg_constraint c, unnest(c.conkey) WITH ORDINALITY AS k (number, position), pg_attribute a
      WHERE c.conrelid = $1 AND c.contype = 'p' AND a.attrelid = $1 AND a.attnum = k.number
      ORDER BY k.position)",
                             table.oid())
      .column<std::string>();
}

}  // namespace

void require_loadable(Oid target) {
  pg::require_ownership(target);
  const auto refuse = [&](const char* why, const char* hint) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("cannot load rows into \"{}\"", pg::name_of(target).name)}
        .detail(why)
        .hint(hint);
  };
  const char kind = pg::call(get_rel_relkind, target);
  if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
    refuse("It is not a table.", "Name an ordinary or a partitioned table.");
  if (pg::call(get_rel_persistence, target) == RELPERSISTENCE_TEMP)
    refuse("It is temporary.", "Name a table that outlasts the connection.");
  if (catalog::marts::of_table(pg::with_ancestors(target).back()))
    refuse("It is a mart.", "Load the mart's source.");
}

std::vector<std::string> key_of(const pg::OpenTable& target,
                                const std::optional<std::vector<std::string>>& named) {
  std::vector<std::string> key;
  for (const pg::TableColumn& column :
       target.match_columns(named ? *named : primary_key_of(target))) {
    if (column.generated || !pg::is_sortable(column.type)) {
      throw pg::Error{ERRCODE_DATATYPE_MISMATCH,
                      fmt::format(R"(column "{}" of table "{}" cannot serve as a key)", column.name,
                                  target.name())}
          .hint("Name columns that are not generated, of types that can be sorted.");
    }
    if (std::ranges::count(key, column.name) == 0) key.push_back(column.name);
  }
  if (key.empty()) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("table \"{}\" has no key to match rows by", target.name())}
        .hint("Give it a primary key, or name the columns with the argument \"key\".");
  }
  return key;
}

TableId enrol_target(Oid target, catalog::tables::Inherit inherit) {
  if (const std::optional<TableId> known = catalog::tables::id_of(target)) return *known;
  // The weakest lock that keeps out other calls that would enrol the table.
  pg::lock_table(target, ShareUpdateExclusiveLock);
  const auto [id, replaced] = catalog::tables::enrol(target, inherit);
  if (replaced) setup::retire_predecessor(id, *replaced);
  return id;
}

}  // namespace late_arrival::feed
