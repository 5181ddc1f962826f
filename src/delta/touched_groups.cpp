#include "delta/touched_groups.hpp"

#include <algorithm>

#include "pg/nodes.hpp"

extern "C" {
#include "parser/parse_oper.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace late_arrival::delta {
namespace {

Node* bigint_constant(std::int64_t number) {
  return pg::as_node(
      makeConst(INT8OID, -1, InvalidOid, sizeof number, Int64GetDatum(number), false, true));
}

Node* bigint_function(Oid function, Node* first, Node* second, Oid collation = InvalidOid) {
  return pg::as_node(makeFuncExpr(function, INT8OID, lappend(lappend(NIL, first), second),
                                  InvalidOid, collation, COERCE_EXPLICIT_CALL));
}

// Each key has its own, so that two keys with one value do not cancel out.
std::int64_t seed_at(int position) { return position + 1; }

}  // namespace

TouchedGroups::TouchedGroups(const mart::MartPlan& plan, const analysis::Aggregation& aggregation)
    : plan_{plan}, aggregation_{aggregation} {
  for (const int position : plan.shape().keys()) {
    Node* output = aggregation.outputs.at(position);
    const pg::Column& column = plan.shape().columns()[position];
    const bool is_key = std::ranges::any_of(
        aggregation.keys, [&](const Node* key) { return pg::same_node(key, output); });
    if (!is_key || pg::call(exprCollation, output) != column.collation) continue;
    TypeCacheEntry* type =
        pg::call(lookup_type_cache, column.type, TYPECACHE_HASH_EXTENDED_PROC_FINFO);
    if (OidIsValid(type->hash_extended_proc)) {
      keys_.push_back({position, &type->hash_extended_proc_finfo, column.collation});
    }
  }
}

// The XOR of the keys' hashes, a NULL counting as 0.
Node* TouchedGroups::hash_expression(const analysis::Aggregation& aggregation) const {
  return pg::call([&] {
    Node* all = nullptr;
    for (const Key& key : keys_) {
      Node* hash = bigint_function(key.hash->fn_oid, aggregation.outputs[key.position],
                                   bigint_constant(seed_at(key.position)), key.collation);
      CoalesceExpr* or_zero = makeNode(CoalesceExpr);
      or_zero->coalescetype = INT8OID;
      or_zero->args = lappend(lappend(NIL, hash), bigint_constant(0));
      or_zero->location = -1;
      all = all == nullptr ? pg::as_node(or_zero)
                           : bigint_function(F_INT8XOR, all, pg::as_node(or_zero));
    }
    return all;
  });
}

bool TouchedGroups::contains(const TupleTableSlot& mart_row) const {
  return hashes_.contains(pg::call([&] {
    std::int64_t all = 0;
    for (const Key& key : keys_) {
      if (mart_row.tts_isnull[key.position]) continue;
      all ^= DatumGetInt64(FunctionCall2Coll(key.hash, key.collation,
                                             mart_row.tts_values[key.position],
                                             Int64GetDatum(seed_at(key.position))));
    }
    return all;
  }));
}

bool TouchedGroups::collect(const ChangedRows& changes, std::int64_t limit) {
  if (keys_.empty()) return false;
  for (const ChangedRows::Side side : {ChangedRows::Side::added, ChangedRows::Side::removed}) {
    changes.select(aggregation_.select({hash_expression(aggregation_)}), side,
                   [&](TupleTableSlot& row) {
                     if (std::ssize(hashes_) <= limit)
                       hashes_.insert(DatumGetInt64(row.tts_values[0]));
                   });
  }
  return std::ssize(hashes_) <= limit;
}

// The executor looks a long list of constants up by hashing, in parallel workers too.
Query* TouchedGroups::query() const {
  Query* query = plan_.query();
  const analysis::Aggregation copy = analysis::aggregation_of(query).value();
  Node* hash = hash_expression(copy);
  const pg::Value list = pg::to_value(std::vector<std::int64_t>{hashes_.begin(), hashes_.end()});
  pg::call([&] {
    List* equals =
        lappend(lappend(NIL, makeString(pstrdup("pg_catalog"))), makeString(pstrdup("=")));
    Const* hashes = makeConst(list.type, -1, InvalidOid, -1, list.datum, false, false);
    Expr* is_listed =
        make_scalar_array_op(make_parsestate(nullptr), equals, true, hash, pg::as_node(hashes), -1);
    FromExpr* from = copy.grouping->jointree;
    from->quals = make_and_qual(from->quals, pg::as_node(is_listed));
  });
  return query;
}

}  // namespace late_arrival::delta
