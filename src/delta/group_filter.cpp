#include "delta/group_filter.hpp"

#include <algorithm>
#include <cmath>

#include "pg/nodes.hpp"

extern "C" {
#include "catalog/pg_operator.h"
#include "parser/parse_oper.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace late_arrival::delta {
namespace {

// Past these, reading all the rows of the dates is likely to be as quick, and takes no memory.
constexpr std::size_t kMaxListedValues = 20'000;
constexpr std::size_t kMaxListedBytes = std::size_t{1024} * 1024;

// The planner takes some hundred bytes for each.
std::int64_t max_hashes() {
  return std::clamp(std::int64_t{work_mem} * 2, std::int64_t{10'000}, std::int64_t{100'000});
}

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

}  // namespace

GroupFilter::GroupFilter(const SubtotalPlan& plan, const GroupKeys& keys)
    : plan_{plan}, keys_{keys}, values_(plan.key_count()) {
  for (int i = 0; i < plan.key_count(); ++i) values_[i].format.add(plan.columns()[i].type, 0);
}

void GroupFilter::add(const pg::RowValues& group) {
  if (const BusinessDate date = keys_.date_of(group); !dates_.contains(date)) dates_.add(date);
  if (++size_ <= max_hashes()) hashes_.insert(keys_.hash_of(group));
  for (int i = 0; i < plan_.key_count(); ++i) {
    KeyValues& values = values_[i];
    values.has_null |= group[i].is_null;
    if (group[i].is_null || values.are_too_many) continue;
    pg::Bytes packed;
    values.format.pack_expanded(std::span{group}.subspan(i, 1), packed);
    if (values.packed.emplace(pg::view_of(packed)).second) values.bytes += packed.size();
    values.are_too_many = values.packed.size() > kMaxListedValues || values.bytes > kMaxListedBytes;
    if (values.are_too_many) values.packed.clear();
  }
}

// Null if it would be of no use.
Node* GroupFilter::condition_on(Node* key, const KeyValues& values) const {
  const Oid type = pg::call(getBaseType, pg::type_of(key));
  // In a subtotal of grouping sets, NULL stands for every value.
  if (values.are_too_many || (values.has_null && plan_.has_grouping_sets()) ||
      !OidIsValid(pg::call(get_array_type, type)) || pg::call(expression_returns_set, key)) {
    return nullptr;
  }
  Node* is_null = pg::null_test(pg::copy_of(key), IS_NULL);
  if (values.packed.empty()) return is_null;

  std::vector<pg::Value> elements;
  for (std::string_view packed : values.packed)
    values.format.unpack(packed, std::span{&elements.emplace_back(), 1});
  Node* is_listed = is_among(pg::copy_of(key), pg::make_array(type, elements));
  if (!values.has_null) return is_listed;
  return pg::call(
      [&] { return pg::as_node(make_orclause(lappend(lappend(NIL, is_listed), is_null))); });
}

void GroupFilter::apply_to(Query* query) const {
  const auto require = [&](Node* condition) {
    query->jointree->quals = pg::call(make_and_qual, query->jointree->quals, condition);
  };
  std::vector<Node*> keys;
  double combinations = 1;
  for (int i = 0; i < plan_.key_count(); ++i) {
    keys.push_back(pg::as_node(list_nth_node(TargetEntry, query->targetList, i)->expr));
    Node* condition = condition_on(keys.back(), values_[i]);
    require(condition);
    const std::size_t count = values_[i].packed.size() + (values_[i].has_null ? 1 : 0);
    combinations *= condition != nullptr ? static_cast<double>(count) : HUGE_VAL;
  }
  if (size_ > max_hashes() || plan_.has_grouping_sets() || query->hasTargetSRFs ||
      combinations <= static_cast<double>(size_))
    return;
  require(is_among(keys_.hash_expression(keys),
                   pg::to_value(std::vector<std::int64_t>{hashes_.begin(), hashes_.end()})));
}

}  // namespace late_arrival::delta
