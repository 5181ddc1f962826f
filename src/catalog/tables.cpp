#include "catalog/tables.hpp"

#include "catalog/owners.hpp"
#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"
#include "catalog/trackers.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::catalog::tables {
namespace {

std::optional<TableId> first_id(const pg::Result& rows) {
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<TableId>()};
}

TableId insert(Oid table) {
  const pg::TableName name = pg::name_of(table);
  return store::run(
             "INSERT INTO known_table (schema_name, table_name, owner_name) "
             "VALUES ($1, $2, pg_get_userbyid($3)) RETURNING table_id",
             name.schema, name.name, pg::owner_of(table))
      .scalar<TableId>();
}

// Finds an earlier table of the same name whose history this one may inherit.  History holds rows
// and figures, so the current role must have the privileges of the earlier table's owner.  But a
// role that tracked a table which it does not own, as dbt's does, is judged by the privileges of
// the new table's owner.
std::optional<TableId> find_predecessor(Oid table, Inherit inherit) {
  const pg::TableName name = pg::name_of(table);
  const pg::Result namesakes =
      store::run(R"(
      SELECT table_id, coalesce(t.owner_oid, o.owner_oid) FROM located_table t JOIN recorded_owner o ON o.owned_id = t.table_id
      WHERE (declared_name = $2 AND declared_schema = $1
             OR table_name = $2 AND schema_name = $1 AND declared_name IS NOT NULL)
        AND (table_oid IS NULL OR $3)
      ORDER BY table_id DESC)",
                 name.schema, name.name, inherit == Inherit::from_dropped_or_renamed);
  for (const pg::Row& row : namesakes) {
    const auto id = row.get<TableId>(0);
    const Oid heir = trackers::is_current_role(id) && !pg::owns(GetUserId(), table)
                         ? pg::owner_of(table)
                         : GetUserId();
    if (pg::call(has_privs_of_role, heir, row.optional<Oid>(1).value_or(InvalidOid))) return id;
  }
  return std::nullopt;
}

}  // namespace

// One statement reads both pg_class and our names, so that it sees a concurrent rename in both or
// in neither.
std::optional<TableId> id_of(Oid table) {
  return first_id(store::read_set_up(R"(
      SELECT k.table_id
      FROM pg_class c
      JOIN known_table k ON k.table_name = c.relname::text AND NOT k.dropped
      JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname = k.schema_name::name
      WHERE c.oid = $1)",
                                     table));
}

Oid oid_of(TableId id) {
  const pg::Result rows =
      store::read_set_up("SELECT table_oid FROM located_table WHERE table_id = $1", id);
  return rows.empty() ? InvalidOid : rows.front().optional<Oid>(0).value_or(InvalidOid);
}

pg::TableName name_of(TableId id) {
  const pg::Row row =
      store::run("SELECT schema_name, table_name FROM known_table WHERE table_id = $1", id).front();
  return {row.get<std::string>(0), row.get<std::string>(1)};
}

std::string owner_name_of(TableId id) {
  return store::run(R"(
      SELECT coalesce(pg_get_userbyid(owner_oid)::text, owner_name) FROM located_table WHERE table_id = $1)",
                    id)
      .scalar<std::string>();
}

bool is_own(TableId id) {
  return !store::run(R"(
      SELECT FROM located_table t, recorded_owner o
      WHERE t.table_id = $1 AND o.owned_id = $1
        AND ($3 OR pg_has_role($2, coalesce(t.owner_oid, o.owner_oid), 'USAGE')))",
                     id, GetUserId(), pg::call(superuser))
              .empty();
}

Enrolment enrol(Oid table, Inherit inherit) {
  Enrolment enrolment;
  const pg::TableName name = pg::name_of(table);
  if (const std::optional<TableId> known = id_of(table)) {
    enrolment.id = *known;
  } else if (const std::optional<TableId> earlier = find_predecessor(table, inherit)) {
    enrolment = {*earlier, Predecessor{name_of(*earlier), oid_of(*earlier)}};
    store::run(
        "UPDATE known_table SET schema_name = $2, table_name = $3, dropped = false "
        "WHERE table_id = $1",
        *earlier, name.schema, name.name);
  } else {
    enrolment.id = insert(table);
  }
  confirm_name(enrolment.id);
  follow_owner(enrolment.id);
  return enrolment;
}

std::optional<TableId> foresee_id(Oid table, Inherit inherit) {
  const std::optional<TableId> known = id_of(table);
  return known ? known : find_predecessor(table, inherit);
}

bool was_set_up_as(TableId id, const pg::TableName& name) {
  return !store::run(
              "SELECT FROM known_table WHERE (table_id, declared_schema, declared_name) = ($1, $2, "
              "$3)",
              id, name.schema, name.name)
              .empty();
}

void confirm_name(TableId id) {
  store::run(R"(
      UPDATE known_table SET declared_schema = schema_name, declared_name = table_name
      WHERE table_id = (
        SELECT table_id FROM known_table
        WHERE table_id = $1
          AND (declared_schema, declared_name) IS DISTINCT FROM (schema_name, table_name)
        FOR NO KEY UPDATE SKIP LOCKED))",
             id);
}

TableId enrol_partition(Oid table) {
  const std::optional<TableId> known = id_of(table);
  return known ? *known : insert(table);
}

void forget_partition(TableId id) {
  store::run("DELETE FROM known_table WHERE table_id = $1 AND declared_name IS NULL", id);
}

void follow_rename(const pg::TableName& from, const pg::TableName& to) {
  store::run(
      "UPDATE known_table SET schema_name = $3, table_name = $4 "
      "WHERE table_name = $2 AND schema_name = $1 AND NOT dropped",
      from.schema, from.name, to.schema, to.name);
}

void follow_schema_rename(const std::string& from, const std::string& to) {
  store::run("UPDATE known_table SET schema_name = $2 WHERE schema_name = $1 AND NOT dropped", from,
             to);
}

void follow_owner(TableId id) {
  if (const Oid table = oid_of(id); OidIsValid(table)) owners::record(id, pg::owner_of(table));
  store::run(R"(
      UPDATE known_table k SET owner_name = pg_get_userbyid(t.owner_oid)
      FROM located_table t
      WHERE k.table_id = $1 AND t.table_id = $1 AND k.owner_name <> pg_get_userbyid(t.owner_oid))",
             id);
}

std::optional<TableId> follow_drop(const pg::TableName& name) {
  return first_id(
      store::run("UPDATE known_table SET dropped = true "
                 "WHERE table_name = $2 AND schema_name = $1 AND NOT dropped RETURNING table_id",
                 name.schema, name.name));
}

}  // namespace late_arrival::catalog::tables
