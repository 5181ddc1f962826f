#include "mart/definition.hpp"

#include <algorithm>
#include <charconv>

#include "analysis/determinism.hpp"
#include "catalog/stand_ins.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "access/genam.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "commands/tablecmds.h"
#include "commands/view.h"
#include "mb/pg_wchar.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/ruleutils.h"
}

namespace late_arrival::mart::definition {
namespace {

constexpr std::string_view kViewPrefix = "mart_";
// Version 0.1.0 named a view by this and the mart's id.
constexpr std::string_view kOldViewPrefix = "definition_";

std::string prefix_for(TableId mart) {
  return fmt::format("{}{}_", kViewPrefix, static_cast<std::int32_t>(mart));
}

std::string view_name(TableId mart) {
  std::string name = prefix_for(mart) + catalog::tables::name_of(mart).name;
  name.resize(pg::call(pg_mbcliplen, name.c_str(), static_cast<int>(name.size()), NAMEDATALEN - 1));
  return name;
}

// The view is found by the prefix "mart_<id>_" alone, so it does not matter if the mart has been
// renamed since.
Oid view_of(TableId mart) {
  const std::string first = prefix_for(mart);
  std::string beyond = first;
  ++beyond.back();
  const Oid schema = catalog::store::schema();
  const Oid view = pg::call([&] {
    std::array<ScanKeyData, 3> keys;
    ScanKeyInit(keys.data(), Anum_pg_class_relname, BTGreaterEqualStrategyNumber, F_NAMEGE,
                DirectFunctionCall1(namein, CStringGetDatum(first.c_str())));
    ScanKeyInit(&keys[1], Anum_pg_class_relname, BTLessStrategyNumber, F_NAMELT,
                DirectFunctionCall1(namein, CStringGetDatum(beyond.c_str())));
    ScanKeyInit(&keys[2], Anum_pg_class_relnamespace, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(schema));
    Relation classes = relation_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(classes, ClassNameNspIndexId, true, nullptr, keys.size(), keys.data());
    HeapTuple row = systable_getnext(scan);
    const Oid oid = row != nullptr ? reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->oid : 0;
    systable_endscan(scan);
    relation_close(classes, AccessShareLock);
    return oid;
  });
  if (OidIsValid(view)) return view;
  return catalog::store::relation(
      fmt::format("{}{}", kOldViewPrefix, static_cast<std::int32_t>(mart)).c_str());
}

std::vector<TableId> marts_of(const pg::Result& view_names) {
  std::vector<TableId> marts;
  for (const std::string& name : view_names.column<std::string>()) {
    if (const std::optional<TableId> mart = mart_of_view(name)) marts.push_back(*mart);
  }
  std::ranges::sort(marts);
  return marts;
}

[[noreturn]] void refuse(const std::string& mart, const std::string& detail) {
  throw pg::Error{ERRCODE_INVALID_OBJECT_DEFINITION,
                  fmt::format("query of mart \"{}\" must be one SELECT", mart)}
      .detail(detail)
      .hint("Give the SELECT that computes the mart's rows, and nothing else.");
}

void require_distinct_names(const Query* query, const std::string& mart) {
  std::vector<std::string> names = pg::names_of(columns_of(query));
  if (names.empty()) refuse(mart, "It selects no columns.");
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw pg::Error{ERRCODE_DUPLICATE_COLUMN,
                    fmt::format(R"(query of mart "{}" has two columns named "{}")", mart, *twice)}
        .hint("Give each column its own name with AS.");
  }
}

Query* read_select(const std::string& text, const std::string& mart) {
  const List* statements = pg::parse(text);
  if (list_length(statements) != 1) {
    refuse(mart, fmt::format("It has {} statements.", list_length(statements)));
  }
  auto* statement = linitial_node(RawStmt, statements);
  if (!IsA(statement->stmt, SelectStmt)) refuse(mart, "It is another kind of statement.");

  Query* query = pg::analyse(statement, text);
  if (query->commandType != CMD_SELECT) refuse(mart, "SELECT INTO creates a table.");
  if (query->hasModifyingCTE) refuse(mart, "Its WITH clause writes to a table.");
  if (pg::call(isQueryUsingTempRelation, query)) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("mart \"{}\" cannot read temporary tables or views", mart)}
        .hint("Use permanent ones, which every connection can read.");
  }
  require_distinct_names(query, mart);
  analysis::require_no_clock_literals(query, text, mart);
  return query;
}

}  // namespace

Query* parse(const std::string& text, const std::string& mart) {
  return made_explicit(read_select(text, mart), analysis::LostOperators::keep).query;
}

// Text that this version stored has no lost operators, so only older text is affected.
Query* parse_stored(const std::string& text, const std::string& mart) {
  return made_explicit(read_select(text, mart), analysis::LostOperators::recover).query;
}

Explicit made_explicit(Query* query, analysis::LostOperators lost) {
  const auto [spelled, had_lost_operator] = analysis::spell_out_operators(query, lost);
  if (spelled == nullptr) return {query, false};
  const pg::AsRole pinned{GetUserId()};
  const std::string text = pg::call(pg_get_querydef, spelled, false);
  return {pg::analyse(linitial_node(RawStmt, pg::parse(text)), text), had_lost_operator};
}

std::vector<pg::Column> columns_of(const Query* query) {
  std::vector<pg::Column> columns;
  for (const TargetEntry* target : pg::outputs_of(query)) {
    Node* value = pg::as_node(target->expr);
    columns.push_back({target->resname, pg::type_of(value), pg::call(exprTypmod, value),
                       pg::call(exprCollation, value)});
  }
  return columns;
}

std::string described(const pg::Column& column) {
  return fmt::format("{} {} {} {}", column.type, column.typmod, column.collation, column.name);
}

std::vector<RangeTblEntry*> relations_in(Query* query) {
  std::vector<RangeTblEntry*> relations;
  for (const auto& [entry, depth] : pg::all_entries(query)) {
    if (entry->rtekind == RTE_RELATION) relations.push_back(entry);
  }
  return relations;
}

// The view's lock is given back at once.  DROP TABLE ... CASCADE locks the table and then the view,
// and would deadlock with a run that held the view and waited for the table.
Query* query_of_view(Oid view) {
  return pg::call([&]() -> Query* {
    Relation open = try_relation_open(view, AccessShareLock);
    if (open == nullptr) return nullptr;
    auto* copy = static_cast<Query*>(copyObjectImpl(get_view_query(open)));
    relation_close(open, AccessShareLock);
#if PG_VERSION_NUM < 160000
    // The rule begins with two entries for the view itself.
    copy->rtable = list_delete_first_n(copy->rtable, 2);
    OffsetVarNodes(pg::as_node(copy), -2, 0);
#endif
    return copy;
  });
}

std::string text_of(Query* query, const std::string& time_zone) {
  const pg::AsRole pinned{GetUserId(), time_zone};
  const std::string text = pg::call(pg_get_querydef, pg::copy_of(query), false);
  return text.substr(text.find_first_not_of(' '));
}

// The view is built from the tree, because parsing the text again would do so as a superuser.
void store(TableId mart, Query* query) {
  drop(mart);
  const std::string name = view_name(mart);
  const std::vector<pg::Column> columns = columns_of(query);
  const pg::AsRole as_owner{catalog::store::owner()};
  pg::call([&] {
    CreateStmt* view = makeNode(CreateStmt);
    view->relation = makeRangeVar(pstrdup(pg::kInternalSchema), pstrdup(name.c_str()), -1);
    for (const pg::Column& column : columns) {
      view->tableElts = lappend(view->tableElts, makeColumnDef(column.name.c_str(), column.type,
                                                               column.typmod, column.collation));
    }
    // So that the tree is checked against whoever runs it.
    view->options = lappend(NIL, makeDefElem(pstrdup("security_invoker"), nullptr, -1));
    const ObjectAddress created = DefineRelation(view, RELKIND_VIEW, InvalidOid, nullptr, nullptr);
    CommandCounterIncrement();
    StoreViewQuery(created.objectId, static_cast<Query*>(copyObjectImpl(query)), false);
    CommandCounterIncrement();
  });
  // ALTER DEFAULT PRIVILEGES may have granted something on it.
  const pg::Result grantees = catalog::store::run(R"(
      SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
      FROM pg_class, aclexplode(relacl) WHERE oid = $1 AND grantee <> relowner)",
                                                  view_of(mart));
  if (grantees.empty()) return;
  catalog::store::run_ddl(fmt::format("REVOKE ALL ON {} FROM {}", pg::quoted(name),
                                      join(grantees.column<std::string>(), ", ")));
}

void drop(TableId mart) {
  if (const Oid view = view_of(mart); OidIsValid(view))
    catalog::store::run_ddl(fmt::format("DROP VIEW {}", pg::name_of(view).sql()));
}

bool exists(TableId mart) { return OidIsValid(view_of(mart)); }

// While we wait for a table's lock, the holder may retype its columns or replace it.  Either gives
// the mart a new view, so we start again if the view has changed.
Query* load(TableId mart) {
  for (Oid view = view_of(mart); OidIsValid(view);) {
    Query* query = query_of_view(view);
    if (query != nullptr) {
      for (const RangeTblEntry* entry : relations_in(query))
        pg::call(LockRelationOid, entry->relid, AccessShareLock);
    }
    const Oid loaded = std::exchange(view, view_of(mart));
    if (query != nullptr && loaded == view) return query;
  }
  return nullptr;
}

void follow_name(TableId mart) {
  const Oid view = view_of(mart);
  const std::string name = view_name(mart);
  if (!OidIsValid(view) || pg::name_of(view).name == name) return;
  catalog::store::run_ddl(
      fmt::format("ALTER VIEW {} RENAME TO {}", pg::name_of(view).sql(), pg::quoted(name)));
}

bool refresh_text(TableId mart) {
  Query* query = load(mart);
  std::optional<catalog::Mart> stored = catalog::marts::find(mart);
  if (!stored || query == nullptr) return false;
  const std::string text = text_of(query, stored->config.time_zone);
  if (std::optional<catalog::StandIn> stand_in = catalog::stand_ins::of_mart(mart)) {
    stand_in->query = text;
    catalog::stand_ins::save(mart, stand_in);
    return false;
  }
  stored->config.query = text;
  return catalog::marts::save(mart, stored->config);
}

// The text of a UNION takes its names from the first branch.
void rename_output(TableId mart, const std::string& old_name, const std::string& new_name) {
  Query* query = load(mart);
  if (query == nullptr) return;
  const std::vector<TargetEntry*> outputs = pg::outputs_of(query);
  const auto output = std::ranges::find(outputs, old_name, &TargetEntry::resname);
  if (output == outputs.end()) return;
  for (const Query* level = query; level != nullptr;) {
    pg::outputs_of(level).at(output - outputs.begin())->resname =
        pg::call(pstrdup, new_name.c_str());
    Node* branch = level->setOperations;
    while (const auto* operation = NODE_AS(SetOperationStmt, branch)) branch = operation->larg;
    const auto* first = NODE_AS(RangeTblRef, branch);
    level = first != nullptr
                ? list_nth_node(RangeTblEntry, level->rtable, first->rtindex - 1)->subquery
                : nullptr;
  }
  store(mart, query);
  refresh_text(mart);
}

std::vector<Object> objects_used_by(TableId mart) {
  std::vector<Object> objects;
  for (const pg::Row& row : catalog::store::run(R"(
      WITH RECURSIVE used(classid, objid) AS (
        VALUES ('pg_class'::regclass::oid, $1)
        UNION
        SELECT d.refclassid, d.refobjid
        FROM used u
        JOIN pg_rewrite r ON u.classid = 'pg_class'::regclass AND r.ev_class = u.objid AND r.ev_type = '1'
        JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
      )
      SELECT * FROM used WHERE (classid, objid) <> ('pg_class'::regclass, $1) ORDER BY 1, 2)",
                                                view_of(mart)))
    objects.push_back({row.get<Oid>(0), row.get<Oid>(1)});
  return objects;
}

// The server records no dependencies for a function whose body is a string.  So any immutable
// function whose body mentions the name is assumed to call it.  A wrong guess costs one run that
// changes nothing.
std::vector<TableId> marts_using(Oid catalog, Oid object) {
  const pg::Result views =
      catalog::store::run(R"(
      WITH RECURSIVE callers(oid, proname) AS (
        SELECT oid, proname FROM pg_proc WHERE $1 = 'pg_proc'::regclass AND oid = $2
        UNION
        SELECT p.oid, p.proname
        FROM callers c
        JOIN pg_proc p ON p.oid >= $4 AND p.provolatile = 'i'
          AND lower(p.prosrc COLLATE "C")
              ~ ('(^|\W)' || regexp_replace(lower(c.proname COLLATE "C"), '\W', '.', 'g') || '(\W|$)')
      ), used(classid, objid) AS (
        VALUES ($1, $2)
        UNION
        SELECT $1, oid FROM callers
        UNION
        SELECT CASE WHEN r.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
               coalesce(r.ev_class, d.objid)
        FROM used u
        JOIN pg_depend d ON d.refclassid = u.classid AND d.refobjid = u.objid
        LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
      )
      SELECT c.relname::text
      FROM used u
      JOIN pg_class c ON u.classid = 'pg_class'::regclass AND c.oid = u.objid
      WHERE c.relnamespace = $3 AND c.relkind = 'v')",
                          catalog, object, catalog::store::schema(), Oid{FirstNormalObjectId});
  return marts_of(views);
}

std::vector<TableId> marts_naming(const std::vector<Oid>& tables,
                                  const std::vector<std::string>& columns) {
  return marts_of(catalog::store::run(R"(
      SELECT DISTINCT c.relname::text
      FROM pg_attribute a
      JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
      JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
      JOIN pg_class c ON c.oid = r.ev_class AND c.relnamespace = $3
      WHERE a.attrelid = ANY ($1) AND a.attname = ANY ($2::name[]))",
                                      tables, columns, catalog::store::schema()));
}

std::optional<TableId> mart_of_view(const std::string& name) {
  for (const std::string_view prefix : {kViewPrefix, kOldViewPrefix}) {
    std::int32_t id = 0;
    if (name.starts_with(prefix))
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), id);
    if (id > 0) return TableId{id};
  }
  return std::nullopt;
}

}  // namespace late_arrival::mart::definition
