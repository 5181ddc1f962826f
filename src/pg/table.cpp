#include "pg/table.hpp"

#include <algorithm>

#include "pg/nodes.hpp"

#include "pg/memory.hpp"
#include "pg/session.hpp"
#include "pg/table_scan.hpp"

extern "C" {
#include "access/genam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_inherits.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/rls.h"
#include "utils/syscache.h"
#include "utils/varlena.h"
}

namespace late_arrival::pg {
namespace {

[[noreturn]] void refuse_missing(Oid table) {
  throw Error{ERRCODE_UNDEFINED_TABLE, fmt::format("relation with OID {} does not exist", table)}
      .hint("It may have been dropped a moment ago.");
}

std::string_view lower_case(const std::string& text) {
  return call(str_tolower, text.data(), text.size(), DEFAULT_COLLATION_OID);
}

std::string ascii_lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), pg_ascii_tolower);
  return text;
}

List* parents_of(Oid table) {
  const OpenTable inherits{InheritsRelationId, AccessShareLock};
  return call([&] {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(table));
    SysScanDesc scan =
        systable_beginscan(inherits.get(), InheritsRelidSeqnoIndexId, true, nullptr, 1, &key);
    List* parents = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
      parents =
          lappend_oid(parents, reinterpret_cast<Form_pg_inherits>(GETSTRUCT(tuple))->inhparent);
    }
    systable_endscan(scan);
    return parents;
  });
}

}  // namespace

TableName name_of(Oid table) {
  const char* name = call(get_rel_name, table);
  const char* schema = call([&] { return get_namespace_name(get_rel_namespace(table)); });
  if (name == nullptr || schema == nullptr) refuse_missing(table);
  return {schema, name};
}

Oid find_table(const TableName& name) {
  return call([&] {
    return get_relname_relid(name.name.c_str(), get_namespace_oid(name.schema.c_str(), true));
  });
}

OpenTable::OpenTable(Oid table, LOCKMODE lock) : relation_{call(try_relation_open, table, lock)} {
  if (relation_ == nullptr) refuse_missing(table);
}

OpenTable::~OpenTable() noexcept(false) { cleanup_(relation_close, relation_, NoLock); }

std::vector<TableColumn> OpenTable::columns() const {
  std::vector<TableColumn> columns;
  TupleDesc description = RelationGetDescr(relation_);
  for (int i = 0; i < description->natts; ++i) {
    const auto* column = TupleDescAttr(description, i);
    if (column->attisdropped) continue;
    columns.push_back(
        {{NameStr(column->attname), column->atttypid, column->atttypmod, column->attcollation},
         column->attnum,
         column->attgenerated != '\0',
         column->attnotnull,
         column->attidentity != '\0',
         column->atthasdef || column->attidentity != '\0',
         column->attgenerated != '\0' && column->attgenerated != ATTRIBUTE_GENERATED_STORED});
  }
  return columns;
}

std::optional<TableColumn> OpenTable::column(std::string_view name) const {
  for (const TableColumn& column : columns()) {
    if (column.name == name) return column;
  }
  return std::nullopt;
}

TableColumn OpenTable::match_column(const std::string& argument) const {
  const std::vector<TableColumn> all = columns();
  return all[match_name(argument, names_of(all), fmt::format("table \"{}\"", name()))];
}

std::vector<TableColumn> OpenTable::match_columns(const std::vector<std::string>& arguments) const {
  std::vector<TableColumn> matched;
  matched.reserve(arguments.size());
  for (const std::string& argument : arguments) matched.push_back(match_column(argument));
  return matched;
}

bool OpenTable::has_column_like(const std::string& argument) const {
  return std::ranges::any_of(
      columns(), [&](const Column& column) { return differ_in_case_alone(column.name, argument); });
}

// SQL folds Visit_ID to visit_id in every locale, but a Turkish locale lowers that I to a dotless
// one, which is right for Turkish words.  So we accept a match under either rule.
bool differ_in_case_alone(const std::string& left, const std::string& right) {
  return lower_case(ascii_lower_case(left)) == lower_case(ascii_lower_case(right)) ||
         lower_case(left) == lower_case(right);
}

std::size_t match_name(const std::string& argument, const std::vector<std::string>& names,
                       const std::string& whose) {
  std::vector<std::size_t> alike;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == argument) return i;
    if (differ_in_case_alone(names[i], argument)) alike.push_back(i);
  }
  if (alike.size() == 1) return alike.front();
  if (alike.empty()) {
    throw Error{ERRCODE_UNDEFINED_COLUMN,
                fmt::format("column \"{}\" of {} does not exist", argument, whose)}
        .hint(fmt::format("Its columns are {}.", quoted_list(names)));
  }
  throw Error{ERRCODE_AMBIGUOUS_COLUMN,
              fmt::format("column \"{}\" of {} is ambiguous", argument, whose)}
      .detail(fmt::format(R"(It could mean "{}" or "{}".)", names[alike[0]], names[alike[1]]))
      .hint("Write the name in its exact case.");
}

void lock_table(Oid table, LOCKMODE lock) { const OpenTable locked{table, lock}; }

void unlock_table(Oid table, LOCKMODE lock) { call(UnlockRelationOid, table, lock); }

bool is_empty(const OpenTable& table) {
  return table.form().relkind != RELKIND_RELATION ||
         call(RelationGetNumberOfBlocksInFork, table.get(), MAIN_FORKNUM) == 0;
}

Oid owner_of(Oid table) {
  HeapTuple tuple = call(SearchSysCache1, RELOID, ObjectIdGetDatum(table));
  if (tuple == nullptr) refuse_missing(table);
  const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relowner;
  call(ReleaseSysCache, tuple);
  return owner;
}

bool owns(Oid role, Oid table) { return call(has_privs_of_role, role, owner_of(table)); }

void require_ownership(Oid table) {
  if (owns(GetUserId(), table)) return;
  throw Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
              fmt::format("must be owner of table {}", name_of(table).name)}
      .hint(fmt::format("Act as role \"{}\", or as a member of it.",
                        call(GetUserNameFromId, owner_of(table), false)));
}

bool can_read_all(Oid role, Oid table) {
  return call([&] {
    bool missing = false;
    return pg_class_aclcheck_ext(table, role, ACL_SELECT, &missing) == ACLCHECK_OK &&
           check_enable_rls(table, role, true) != RLS_ENABLED;
  });
}

std::vector<Oid> with_ancestors(Oid table) {
  std::vector<Oid> family{table};
  for (std::size_t i = 0; i < family.size(); ++i) {
    std::ranges::copy(oids_of(parents_of(family[i])), std::back_inserter(family));
  }
  return family;
}

bool is_partitioned(Oid table) { return call(get_rel_relkind, table) == RELKIND_PARTITIONED_TABLE; }

std::vector<Oid> with_descendants(Oid table) {
  lock_table(table, AccessShareLock);
  return oids_of(call(find_all_inheritors, table, AccessShareLock, nullptr));
}

std::vector<Oid> with_unlocked_descendants(Oid table) {
  lock_table(table, AccessShareLock);
  return oids_of(call(find_all_inheritors, table, NoLock, nullptr));
}

std::vector<AttrNumber> key_of(const OpenTable& table) {
  Bitmapset* key = call(RelationGetIndexAttrBitmap, table.get(), INDEX_ATTR_BITMAP_PRIMARY_KEY);
  if (key == nullptr)
    key = call(RelationGetIndexAttrBitmap, table.get(), INDEX_ATTR_BITMAP_IDENTITY_KEY);
  std::vector<AttrNumber> columns;
  for (int bit = bms_next_member(key, -1); bit >= 0; bit = bms_next_member(key, bit))
    columns.push_back(static_cast<AttrNumber>(bit + FirstLowInvalidHeapAttributeNumber));
  return columns;
}

RangeVar* parse_table_name(const std::string& name, const char* what) {
  std::string scratch = name;
  List* parts = NIL;
  if (!call(SplitIdentifierString, scratch.data(), '.', &parts) || parts == NIL ||
      list_length(parts) > 3) {
    throw Error{ERRCODE_INVALID_NAME, fmt::format("invalid {} name \"{}\"", what, name)}.hint(
        "Write it as in SQL, such as 'reports.daily' or '\"Daily Sales\"'.");
  }
  const Value given = to_value(name);
  return call([&] {
    return makeRangeVarFromNameList(textToQualifiedNameList(DatumGetTextPP(given.datum)));
  });
}

void mark_as_altered(Oid table) {
  call([&] {
    Relation classes = relation_open(RelationRelationId, RowExclusiveLock);
    HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
    if (row == nullptr) elog(ERROR, "cache lookup failed for relation %u", table);
    CatalogTupleUpdate(classes, &row->t_self, row);
    relation_close(classes, RowExclusiveLock);
    CommandCounterIncrement();
  });
}

void for_each_stored_row(Relation table, const std::function<bool(TupleTableSlot&)>& on_row) {
  TableScan rows{table};
  const ScratchContext scratch;
  while (TupleTableSlot* row = rows.next()) {
    const ContextSwitch per_row = scratch.fresh();
    if (!on_row(*row)) break;
  }
}

}  // namespace late_arrival::pg
