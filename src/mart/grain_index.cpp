#include "mart/grain_index.hpp"

#include <algorithm>
#include <set>

#include "catalog/store.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/genam.h"
#include "catalog/pg_am.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace late_arrival::mart {
namespace {

// What one of the table's indexes can find rows by.
struct UsableIndex {
  // Its leading columns that are keys of the grain, as positions in the shape.
  std::vector<int> plain;
  std::vector<int> hashed;
  bool is_unique = false;
};

std::optional<int> key_numbered(AttrNumber number, const Shape& shape) {
  const auto key = std::ranges::find_if(
      shape.keys(), [&](int position) { return shape.columns()[position].number == number; });
  return key != shape.keys().end() ? std::optional{*key} : std::nullopt;
}

// Empty unless the expression is one that index_table() writes.
std::vector<int> keys_hashed_in(Node* expression, const Shape& shape) {
  const FuncExpr* call = NODE_AS(FuncExpr, expression);
  if (call == nullptr || call->funcid != F_HASH_RECORD_EXTENDED) return {};
  std::vector<int> keys;
  for (const Node* node : pg::all_nodes(expression)) {
    const Var* column = NODE_AS(Var, node);
    if (column == nullptr) continue;
    const std::optional<int> key = key_numbered(column->varattno, shape);
    if (!key) return {};
    keys.push_back(*key);
  }
  return keys;
}

UsableIndex use_of(Relation index, const Shape& shape) {
  const FormData_pg_index& form = *index->rd_index;
  UsableIndex usable;
  if (!form.indisvalid || index->rd_rel->relam != BTREE_AM_OID ||
      pg::call(RelationGetIndexPredicate, index) != NIL) {
    return usable;
  }
  for (int i = 0; i < form.indnkeyatts; ++i) {
    const AttrNumber number = form.indkey.values[i];
    if (number == InvalidAttrNumber) {
      usable.hashed = keys_hashed_in(
          pg::as_node(linitial(pg::call(RelationGetIndexExpressions, index))), shape);
    }
    const std::optional<int> key = key_numbered(number, shape);
    if (!key || index->rd_indcollation[i] != shape.columns()[*key].collation) return usable;
    const TypeCacheEntry* type =
        pg::call(lookup_type_cache, shape.columns()[*key].type, TYPECACHE_BTREE_OPFAMILY);
    if (index->rd_opfamily[i] != type->btree_opf) return usable;
    usable.plain.push_back(*key);
  }
  usable.is_unique = form.indisunique;
  return usable;
}

std::vector<UsableIndex> indexes_on(Oid oid, const Shape& shape) {
  const pg::OpenTable table{oid, AccessShareLock};
  std::vector<UsableIndex> indexes;
  for (const Oid id : pg::oids_of(pg::call(RelationGetIndexList, table.get()))) {
    Relation index = pg::call(index_open, id, AccessShareLock);
    indexes.push_back(use_of(index, shape));
    pg::call(index_close, index, NoLock);
  }
  return indexes;
}

// The index that we would make.  A key that is neither of fixed width nor hashable is left out.
UsableIndex index_for(const Shape& shape) {
  UsableIndex index;
  if (shape.date()) index.plain.push_back(*shape.date());
  for (const int key : shape.keys()) {
    if (std::ranges::count(index.plain, key) > 0) continue;  // the date is there already
    const TypeCacheEntry* type =
        pg::call(lookup_type_cache, shape.columns()[key].type, TYPECACHE_HASH_EXTENDED_PROC);
    if (type->typlen > 0 && index.plain.size() + 1 < INDEX_MAX_KEYS) {
      index.plain.push_back(key);
    } else if (OidIsValid(type->hash_extended_proc)) {
      index.hashed.push_back(key);
    }
  }
  return index;
}

std::set<int> keys_in(const UsableIndex& index) {
  std::set<int> keys{index.plain.begin(), index.plain.end()};
  keys.insert(index.hashed.begin(), index.hashed.end());
  return keys;
}

}  // namespace

std::string hash_of(const std::vector<std::string>& values) {
  return fmt::format("pg_catalog.hash_record_extended(ROW({}), 0)", join(values, ", "));
}

std::optional<GrainIndex> find_grain_index(Oid table, const Shape& shape) {
  if (shape.keys().empty()) return GrainIndex{};
  const std::set<int> wanted = keys_in(index_for(shape));
  for (const UsableIndex& index : indexes_on(table, shape)) {
    if (index.is_unique || (!wanted.empty() && std::ranges::includes(keys_in(index), wanted)))
      return GrainIndex{index.hashed};
  }
  return std::nullopt;
}

void index_table(const catalog::Mart& mart) {
  const Shape shape{mart};
  const auto begins_with_date = [&](const UsableIndex& index) {
    return !index.plain.empty() && index.plain.front() == shape.date();
  };
  if (find_grain_index(mart.table, shape) &&
      (!shape.date() || std::ranges::any_of(indexes_on(mart.table, shape), begins_with_date))) {
    return;
  }

  const auto names_of = [&](const std::vector<int>& keys) {
    std::vector<std::string> names;
    names.reserve(keys.size());
    for (const int key : keys) names.push_back(pg::quoted(shape.columns()[key].name));
    return names;
  };
  const UsableIndex index = index_for(shape);
  std::vector<std::string> columns = names_of(index.plain);
  if (!index.hashed.empty()) columns.push_back(hash_of(names_of(index.hashed)));
  if (columns.empty()) return;
  catalog::store::run_user_ddl(
      fmt::format("CREATE INDEX ON {} ({})", pg::name_of(mart.table).sql(), join(columns, ", ")));
}

}  // namespace late_arrival::mart
