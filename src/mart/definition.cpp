#include "mart/definition.hpp"

#include <algorithm>
#include <charconv>

#include "analysis/determinism.hpp"
#include "catalog/store.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "commands/tablecmds.h"
#include "commands/view.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "utils/ruleutils.h"
}

namespace late_arrival::mart::definition {
namespace {

constexpr std::string_view kViewPrefix = "definition_";

std::string view_name(TableId mart) {
  return fmt::format("{}{}", kViewPrefix, static_cast<std::int32_t>(mart));
}

Oid view_of(TableId mart) { return catalog::store::relation(view_name(mart).c_str()); }

[[noreturn]] void refuse(const std::string& mart, const std::string& detail) {
  throw pg::Error{ERRCODE_INVALID_OBJECT_DEFINITION,
                  fmt::format("query of mart \"{}\" must be one SELECT", mart)}
      .detail(detail)
      .hint("Give the SELECT that computes the mart's rows, and nothing else.");
}

void substitute(RawStmt* statement, const Substitution& substitution) {
  for (Node* node : pg::all_raw_nodes(statement->stmt)) {
    RangeVar* table = NODE_AS(RangeVar, node);
    if (table == nullptr || table->schemaname == nullptr ||
        pg::TableName{table->schemaname, table->relname} != substitution.replaced) {
      continue;
    }
    pg::call([&] {
      // The text's columns still go by the old name.
      if (table->alias == nullptr) table->alias = makeAlias(table->relname, NIL);
      table->schemaname = pstrdup(substitution.replacement.schema.c_str());
      table->relname = pstrdup(substitution.replacement.name.c_str());
    });
  }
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

Query* read_select(const std::string& text, const std::string& mart,
                   const std::optional<Substitution>& substitution) {
  const List* statements = pg::parse(text);
  if (list_length(statements) != 1) {
    refuse(mart, fmt::format("It has {} statements.", list_length(statements)));
  }
  auto* statement = linitial_node(RawStmt, statements);
  if (!IsA(statement->stmt, SelectStmt)) refuse(mart, "It is another kind of statement.");
  if (substitution) substitute(statement, *substitution);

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
  return made_explicit(read_select(text, mart, std::nullopt), analysis::LostOperators::keep).query;
}

// Text that this version stored has no lost operators, so only older text is affected.
Query* parse_stored(const catalog::Mart& mart, const std::optional<Substitution>& substitution) {
  return made_explicit(read_select(mart.config.query, mart.name, substitution),
                       analysis::LostOperators::recover)
      .query;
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
  catalog::store::run_ddl(
      fmt::format("REVOKE ALL ON {} FROM {}", name, join(grantees.column<std::string>(), ", ")));
}

void drop(TableId mart) {
  if (OidIsValid(view_of(mart)))
    catalog::store::run_ddl(fmt::format("DROP VIEW {}", view_name(mart)));
}

// The view's lock is given back at once.  DROP TABLE ... CASCADE locks the table and then the view,
// and would deadlock with a run that held the view and waited for the table.
Query* load(TableId mart) {
  for (Oid oid = view_of(mart); OidIsValid(oid); oid = view_of(mart)) {
    Query* query = pg::call([&]() -> Query* {
      Relation view = try_relation_open(oid, AccessShareLock);
      if (view == nullptr) return nullptr;
      auto* copy = static_cast<Query*>(copyObjectImpl(get_view_query(view)));
      relation_close(view, AccessShareLock);
#if PG_VERSION_NUM < 160000
      // The rule begins with two entries for the view itself.
      copy->rtable = list_delete_first_n(copy->rtable, 2);
      OffsetVarNodes(pg::as_node(copy), -2, 0);
#endif
      return copy;
    });
    if (query != nullptr) return query;
  }
  return nullptr;
}

void refresh_text(TableId mart) {
  std::optional<catalog::Mart> stored = catalog::marts::find(mart);
  Query* query = load(mart);
  if (!stored || query == nullptr) return;
  stored->config.query = text_of(query, stored->config.time_zone);
  catalog::marts::save(mart, stored->config);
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

// The server does not record what a function with a quoted body calls, so any that mentions the
// name is taken to.  A wrong guess costs one run that changes nothing.
std::vector<TableId> marts_using(Oid catalog, Oid object) {
  return catalog::store::run(R"(
      WITH RECURSIVE callers(oid, proname) AS (
        SELECT oid, proname FROM pg_proc WHERE $1 = 'pg_proc'::regclass AND oid = $2
        UNION
        SELECT p.oid, p.proname
        FROM callers c
        JOIN pg_proc p ON p.oid >= $5 AND p.provolatile = 'i'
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
      SELECT m.mart_id
      FROM used u
      JOIN pg_class c ON u.classid = 'pg_class'::regclass AND c.oid = u.objid
      JOIN mart m ON c.relname = $3 || m.mart_id AND c.relnamespace = $4
      ORDER BY 1)",
                             catalog, object, kViewPrefix, catalog::store::schema(),
                             Oid{FirstNormalObjectId})
      .column<TableId>();
}

std::optional<TableId> mart_of_view(const std::string& name) {
  if (!name.starts_with(kViewPrefix)) return std::nullopt;
  std::int32_t id = 0;
  std::from_chars(name.data() + kViewPrefix.size(), name.data() + name.size(), id);
  return TableId{id};
}

}  // namespace late_arrival::mart::definition
