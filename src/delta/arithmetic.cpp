#include "delta/arithmetic.hpp"

#include "pg/numeric.hpp"

namespace late_arrival::delta {
namespace {

std::int64_t integer_in(pg::Value value) { return DatumGetInt64(value.datum); }

Numeric numeric_in_value(pg::Value value) {
  return pg::call([&] { return DatumGetNumeric(value.datum); });
}

// bigint wraps around here, as it does in sum().
pg::Value combined(pg::Value left, pg::Value right, int sign) {
  if (left.type == INT8OID) return pg::to_value(integer_in(left) + sign * integer_in(right));
  const auto operation = sign > 0 ? pg::add : pg::subtract;
  return {NUMERICOID, NumericGetDatum(operation(numeric_in_value(left), numeric_in_value(right))),
          false};
}

// A numeric sum has as many decimals as its longest value: 1.5 + 2.25 is 3.75.  Subtracting 2.25
// gives 1.50, but sum() over the remaining row gives 1.5.  So subtracting is exact only if a value
// with the sum's scale is known to remain.
bool can_take_from(const Subtotal& sum, int position, const pg::RowValues& group,
                   pg::Value removed) {
  if (removed.type == INT8OID) return true;
  const std::optional<std::int32_t> scale = pg::scale_of(numeric_in_value(group[position]));
  if (!scale) return false;
  if (sum.longest && integer_in(group[*sum.longest]) > 0) return true;
  return !sum.least_scale || pg::scale_of(numeric_in_value(removed)) < scale ||
         pg::from_value<std::optional<std::int32_t>>(group[*sum.least_scale]) == scale;
}

}  // namespace

Arithmetic::Arithmetic(const SubtotalPlan& subtotal_plan)
    : subtotal_plan_{subtotal_plan}, orderings_(subtotal_plan.columns().size()) {
  int position = subtotal_plan.first_subtotal();
  for (const Subtotal& subtotal : subtotal_plan.subtotals()) {
    if (subtotal.kind == Subtotal::Kind::extreme || subtotal.kind == Subtotal::Kind::least_scale) {
      const Oid ordering = ordering_of(*subtotal.aggregate);
      pg::call([&] { fmgr_info(get_opcode(ordering), &orderings_[position]); });
    }
    ++position;
  }
}

bool Arithmetic::outdoes(int position, pg::Value left, pg::Value right) {
  const Oid collation =
      subtotal_plan_.subtotals()[position - subtotal_plan_.first_subtotal()].aggregate->inputcollid;
  return DatumGetBool(
      pg::call(FunctionCall2Coll, &orderings_[position], collation, left.datum, right.datum));
}

bool Arithmetic::is_empty(const pg::RowValues& group) const {
  return integer_in(group[subtotal_plan_.first_subtotal()]) == 0;
}

bool Arithmetic::add(pg::RowValues& group, const pg::RowValues& added, bool is_amendment) {
  int at = subtotal_plan_.first_subtotal() - 1;
  for (const Subtotal& subtotal : subtotal_plan_.subtotals()) {
    pg::Value& total = group[++at];
    const pg::Value more = added[at];
    if (is_amendment && !subtotal.adds_up()) continue;
    if (subtotal.kind == Subtotal::Kind::opaque) return false;
    if (more.is_null) continue;
    const bool is_summed =
        subtotal.kind == Subtotal::Kind::count || subtotal.kind == Subtotal::Kind::sum;
    if (total.is_null || (!is_summed && outdoes(at, more, total))) {
      total = pg::copy_of(more);
    } else if (is_summed) {
      total = combined(total, more, 1);
    } else if (!outdoes(at, total, more) && !pg::is_identical(total, more)) {
      // Which of 1.5 and 1.50 is the maximum depends on the order of the rows.
      return false;
    }
  }
  return true;
}

bool Arithmetic::subtract(pg::RowValues& group, const pg::RowValues& removed, bool is_amendment) {
  int at = subtotal_plan_.first_subtotal() - 1;
  for (const Subtotal& subtotal : subtotal_plan_.subtotals()) {
    pg::Value& total = group[++at];
    const pg::Value less = removed[at];
    if (is_amendment && !subtotal.adds_up()) continue;
    if (subtotal.kind == Subtotal::Kind::opaque) return false;
    if (less.is_null || subtotal.kind == Subtotal::Kind::least_scale) continue;
    if (total.is_null) return false;

    if (subtotal.kind == Subtotal::Kind::count) {
      total = combined(total, less, -1);
      if (integer_in(total) < 0) return false;
      if (is_empty(group)) return true;
    } else if (subtotal.kind == Subtotal::Kind::extreme) {
      if (!outdoes(at, total, less)) return false;
    } else if (integer_in(group[subtotal.count]) == 0) {
      // A sum's count comes before it, and so is up to date.
      total = {total.type};
    } else if (can_take_from(subtotal, at, group, less)) {
      total = combined(total, less, -1);
    } else {
      return false;
    }
  }
  // Equal keys can print differently, as 1.0 and 1.00 do.  The deleted row may be the one that gave
  // the group its spelling, so such a group is recomputed.
  return is_amendment || !subtotal_plan_.has_loose_key();
}

}  // namespace late_arrival::delta
