#include "mart/key_set.hpp"

#include <algorithm>

#include "pg/nodes.hpp"

extern "C" {
#include "catalog/pg_operator.h"
#include "common/hashfn.h"
#include "parser/parse_oper.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace late_arrival::mart {
namespace {

// Long values fill a set sooner.
constexpr std::size_t kUsualBytesPerValue = 50;

// A Datum holds an integer of any width as its 64 bits.
bool fits_type(pg::Value value, Oid type) {
  const std::int64_t number = DatumGetInt64(value.datum);
  return (type != INT2OID || std::in_range<std::int16_t>(number)) &&
         (type != INT4OID || std::in_range<std::int32_t>(number));
}

}  // namespace

// The executor looks a long list of constants up by hashing, in parallel workers too.
Node* is_among(Node* value, pg::Value array) {
  Node* list = pg::constant_for(array);
  return pg::call([&] {
    const Oid equality = lookup_type_cache(exprType(value), TYPECACHE_EQ_OPR)->eq_opr;
    const Oid schema =
        GetSysCacheOid1(OPEROID, Anum_pg_operator_oprnamespace, ObjectIdGetDatum(equality));
    List* name = lappend(lappend(NIL, makeString(get_namespace_name(schema))),
                         makeString(get_opname(equality)));
    Expr* test = make_scalar_array_op(make_parsestate(nullptr), name, true, value, list, -1);
    castNode(ScalarArrayOpExpr, test)->inputcollid = exprCollation(value);
    return pg::as_node(test);
  });
}

KeySet::KeySet(std::vector<Node*> columns, Nulls nulls, std::size_t max_values)
    : columns_{std::move(columns)}, nulls_{nulls}, max_values_{max_values} {
  for (Node* column : columns_) {
    const Oid type = pg::call(getBaseType, pg::type_of(column));
    format_.add(type, static_cast<int>(types_.size()));
    types_.push_back(type);
    TypeCacheEntry* entry = pg::call(lookup_type_cache, type, TYPECACHE_HASH_EXTENDED_PROC_FINFO);
    hash_functions_.emplace_back(&entry->hash_extended_proc_finfo, pg::call(exprCollation, column));
  }
}

void KeySet::add(std::span<const pg::Value> values, const Tags& tags) {
  for (std::size_t i = 0; i < types_.size(); ++i) {
    if (values[i].is_null ? nulls_ == Nulls::match_nothing : !fits_type(values[i], types_[i]))
      return;
    has_null_ |= values[i].is_null;
  }
  if (is_overfull_) return;
  pg::Bytes packed;
  format_.pack_expanded(values, packed);
  if (packed_.emplace(pg::view_of(packed)).second) bytes_ += packed.size();
  if (!tags.empty()) tags_[hash_of(values)].insert(tags.begin(), tags.end());

  is_overfull_ = packed_.size() > max_values_ || bytes_ > max_values_ * kUsualBytesPerValue;
  if (!is_overfull_) return;
  packed_.clear();
  tags_.clear();
}

std::uint64_t KeySet::hash_of(std::span<const pg::Value> values) const {
  return pg::call([&] {
    std::uint64_t all = 0;
    for (std::size_t i = 0; i < hash_functions_.size(); ++i) {
      if (values[i].is_null) continue;
      const auto [function, collation] = hash_functions_[i];
      all = hash_combine64(all, FunctionCall2Coll(function, collation, values[i].datum, 1));
    }
    return all;
  });
}

const Tags* KeySet::tags_of(std::span<const pg::Value> values) const {
  const auto found = tags_.find(hash_of(values));
  return found != tags_.end() ? &found->second : nullptr;
}

std::vector<pg::RowValues> KeySet::values() const {
  std::vector<pg::RowValues> rows;
  rows.reserve(packed_.size());
  for (std::string_view packed : packed_) format_.unpack(packed, rows.emplace_back(types_.size()));
  return rows;
}

Node* KeySet::condition_over(const std::vector<Node*>& columns) const {
  if (is_overfull_) return nullptr;
  if (empty()) return pg::call(makeBoolConst, false, false);
  const std::vector<pg::RowValues> rows = values();
  Node* all = nullptr;
  for (std::size_t i = 0; i < columns_.size(); ++i)
    all = pg::call(make_and_qual, all, condition_on(columns[i], i, rows));
  return all;
}

Node* KeySet::condition_on(Node* key, std::size_t column,
                           const std::vector<pg::RowValues>& rows) const {
  // The planner would count a value once for each time that it is listed.
  KeySet distinct{{key}, nulls_, max_values_};
  std::vector<pg::Value> elements;
  for (const pg::RowValues& row : rows) {
    const std::size_t before = distinct.size();
    distinct.add(std::span{row}.subspan(column, 1));
    if (distinct.size() != before && !row[column].is_null) elements.push_back(row[column]);
  }

  Node* is_null = pg::null_test(pg::copy_of(key), IS_NULL);
  if (elements.empty()) return is_null;
  Node* listed = is_among(pg::copy_of(key), pg::make_array(types_[column], elements));
  if (!distinct.has_null()) return listed;
  return pg::call(
      [&] { return pg::as_node(make_orclause(lappend(lappend(NIL, listed), is_null))); });
}

}  // namespace late_arrival::mart
