#include "delta/group_keys.hpp"

#include "pg/nodes.hpp"

extern "C" {
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace late_arrival::delta {
namespace {

// Each key has its own seed, so that the hashes of two keys with equal values do not cancel in the
// XOR.
std::int64_t seed_at(int position) { return position + 1; }

}  // namespace

GroupKeys::GroupKeys(const SubtotalPlan& plan, std::optional<int> date, DateEncoding encoding,
                     pg::TimeZone zone)
    : hashed_count_{plan.key_count()}, date_{date}, zone_{zone} {
  for (int i = 0; i < plan.first_subtotal(); ++i) {
    const pg::Column& column = plan.columns()[i];
    TypeCacheEntry* type = pg::call(lookup_type_cache, column.type,
                                    TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_EXTENDED_PROC_FINFO);
    keys_.push_back({&type->eq_opr_finfo, &type->hash_extended_proc_finfo, column.collation});
  }
  if (date) date_type_ = pg::date_type_of(plan.columns()[*date].type, encoding).value();
}

BusinessDate GroupKeys::date_of(const pg::RowValues& group) const {
  if (!date_) return std::nullopt;
  return pg::day_of(date_type_, {group[*date_].datum, group[*date_].is_null}, zone_);
}

// The XOR of the keys' hashes, a NULL counting as 0.
std::int64_t GroupKeys::hash_of(const pg::RowValues& group) const {
  return pg::call([&] {
    std::int64_t all = 0;
    for (int i = 0; i < hashed_count_; ++i) {
      if (group[i].is_null) continue;
      all ^= DatumGetInt64(FunctionCall2Coll(keys_[i].hash, keys_[i].collation, group[i].datum,
                                             Int64GetDatum(seed_at(i))));
    }
    return all;
  });
}

Node* GroupKeys::hash_expression(const std::vector<Node*>& keys) const {
  Node* zero = pg::constant_for(pg::to_value(std::int64_t{0}));
  Node* all = nullptr;
  for (int i = 0; i < hashed_count_; ++i) {
    Node* hash =
        pg::function_of(keys_[i].hash->fn_oid, INT8OID,
                        {keys[i], pg::constant_for(pg::to_value(seed_at(i)))}, keys_[i].collation);
    Node* or_zero = pg::call([&] {
      CoalesceExpr* either = makeNode(CoalesceExpr);
      either->coalescetype = INT8OID;
      either->args = lappend(lappend(NIL, hash), zero);
      either->location = -1;
      return pg::as_node(either);
    });
    all = all == nullptr ? or_zero : pg::function_of(F_INT8XOR, INT8OID, {all, or_zero});
  }
  return pg::copy_of(all != nullptr ? all : zero);
}

bool GroupKeys::are_equal(const pg::RowValues& left, const pg::RowValues& right) const {
  return pg::call([&] {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (left[i].is_null != right[i].is_null) return false;
      if (left[i].is_null || left[i].datum == right[i].datum) continue;
      if (!DatumGetBool(
              FunctionCall2Coll(keys_[i].equal, keys_[i].collation, left[i].datum, right[i].datum)))
        return false;
    }
    return true;
  });
}

}  // namespace late_arrival::delta
