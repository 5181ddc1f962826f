#include "delta/subtotal_plan.hpp"

#include <algorithm>
#include <array>

#include "analysis/key_flow.hpp"
#include "analysis/numbers.hpp"
#include "delta/spread.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace late_arrival::delta {
namespace {

using Kind = Subtotal::Kind;

struct ExactType {
  Oid type;
  Oid sum;
  Oid average;
  Oid type_of_sum;
  Oid to_numeric;
};

constexpr std::array<ExactType, 4> kExactTypes{
    {{INT2OID, F_SUM_INT2, F_AVG_INT2, INT8OID, F_NUMERIC_INT2},
     {INT4OID, F_SUM_INT4, F_AVG_INT4, INT8OID, F_NUMERIC_INT4},
     {INT8OID, F_SUM_INT8, F_AVG_INT8, NUMERICOID, F_NUMERIC_INT8},
     {NUMERICOID, F_SUM_NUMERIC, F_AVG_NUMERIC, NUMERICOID, InvalidOid}}};

// Null if the value is not an exact number.
const ExactType* exact_type_of(Node* value) {
  const auto* found =
      std::ranges::find(kExactTypes, pg::call(getBaseType, pg::type_of(value)), &ExactType::type);
  return found != kExactTypes.end() ? found : nullptr;
}

Node* as_numeric(Node* number) {
  const Oid conversion = exact_type_of(number)->to_numeric;
  return OidIsValid(conversion) ? pg::function_of(conversion, NUMERICOID, {number}) : number;
}

// Without an argument, the aggregate is over "*", as in count(*).
Aggref* aggregate_of(Oid function, Oid type, Node* argument, Expr* filter) {
  List* arguments = argument != nullptr ? pg::targets_for({argument}) : NIL;
  return pg::call([&] {
    Aggref* aggregate = makeNode(Aggref);
    aggregate->aggfnoid = function;
    aggregate->aggtype = type;
    aggregate->args = arguments;
    aggregate->aggargtypes = argument != nullptr ? lappend_oid(NIL, exprType(argument)) : NIL;
    aggregate->aggfilter = filter;
    aggregate->aggstar = argument == nullptr;
    aggregate->aggkind = AGGKIND_NORMAL;
    aggregate->aggno = aggregate->aggtransno = aggregate->location = -1;
    return aggregate;
  });
}

Node* is_true(Expr* condition) {
  return pg::call([&] {
    BooleanTest* test = makeNode(BooleanTest);
    test->arg = condition;
    test->booltesttype = IS_TRUE;
    test->location = -1;
    return pg::as_node(test);
  });
}

// count(value), without the cost of working the value out a second time.
Aggref* count_of_values(Node* value, Expr* filter) {
  // The filter is wrapped in IS TRUE.  Otherwise AND would go on after a NULL, and evaluate an
  // operand that may fail on a row that the filter excludes.
  Node* condition = filter != nullptr ? is_true(filter) : nullptr;
  for (Node* operand : analysis::operands_of(value)) {
    condition = pg::call(make_and_qual, condition, pg::null_test(operand, IS_NOT_NULL));
  }
  return aggregate_of(F_COUNT_, INT8OID, nullptr, reinterpret_cast<Expr*>(condition));
}

bool is_hashable(Node* key) {
  const TypeCacheEntry* type = pg::call(lookup_type_cache, pg::type_of(key),
                                        TYPECACHE_EQ_OPR | TYPECACHE_HASH_EXTENDED_PROC);
  const bool lacks_collation =
      pg::call(type_is_collatable, pg::type_of(key)) && !OidIsValid(pg::call(exprCollation, key));
  return OidIsValid(type->eq_opr) && OidIsValid(type->hash_extended_proc) && !lacks_collation;
}

// The hash of a text in such a collation may change with the collation's library.
std::string version_of(Oid collation) {
  if (!OidIsValid(collation) || pg::call(get_collation_isdeterministic, collation)) return "";
  const Datum version = pg::call([&] {
    return DirectFunctionCall1(pg_collation_actual_version, ObjectIdGetDatum(collation));
  });
  return fmt::format(" in {}", pg::text_in(version));
}

}  // namespace

Oid ordering_of(const Aggref& aggregate) {
  if (aggregate.aggfnoid >= FirstUnpinnedObjectId) return InvalidOid;
  return pg::call([&] {
    return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop,
                           ObjectIdGetDatum(aggregate.aggfnoid));
  });
}

std::optional<SubtotalPlan> SubtotalPlan::of(const analysis::Aggregation& aggregation) {
  if (!std::ranges::all_of(aggregation.keys(), is_hashable)) return std::nullopt;
  SubtotalPlan plan;
  plan.level_ = aggregation.level();
  plan.labels_ = aggregation.keys();
  plan.key_count_ = plan.first_subtotal();
  plan.has_grouping_sets_ = aggregation.has_grouping_sets() && plan.key_count_ > 0;
  plan.has_loose_key_ = std::ranges::any_of(aggregation.keys(), [&](Node* key) {
    return analysis::is_loose(analysis::arithmetic_behind(plan.level_, key));
  });
  if (plan.has_grouping_sets_) plan.labels_.push_back(aggregation.grouping_of_keys());
  for (Node* result : aggregation.results()) {
    if (IsA(result, GroupingFunc) && plan.column_for(result) == nullptr)
      plan.labels_.push_back(result);
  }

  plan.position_of({Kind::count, aggregate_of(F_COUNT_, INT8OID, nullptr, nullptr)});
  for (Node* result : aggregation.results()) {
    if (Aggref* aggregate = NODE_AS(Aggref, result))
      plan.results_.emplace_back(result, plan.from_subtotals(aggregate));
  }

  std::vector<Node*> expressions = aggregation.keys();
  std::ranges::copy(plan.expressions_after_keys(), std::back_inserter(expressions));
  if (expressions.size() > MaxHeapAttributeNumber) return std::nullopt;
  for (Node* expression : expressions) {
    // A row of no named type can be read only by the process that made it.
    const Oid type = pg::type_of(expression);
    if (pg::call(get_typtype, type) == TYPTYPE_PSEUDO) return std::nullopt;
    plan.columns_.push_back({fmt::format("c{}", plan.columns_.size()), type,
                             pg::call(exprTypmod, expression),
                             pg::call(exprCollation, expression)});
  }
  return plan;
}

std::vector<Node*> SubtotalPlan::expressions_after_keys() const {
  std::vector<Node*> all{labels_.begin() + key_count_, labels_.end()};
  for (const Subtotal& subtotal : subtotals_) all.push_back(pg::as_node(subtotal.aggregate));
  return all;
}

bool SubtotalPlan::is_grand_total(const pg::RowValues& group) const {
  return key_count_ == 0 || (has_grouping_sets_ && DatumGetInt32(group[key_count_].datum) ==
                                                       (std::int64_t{1} << key_count_) - 1);
}

Node* SubtotalPlan::column_at(int position) const {
  Node* expression = position < first_subtotal()
                         ? labels_[position]
                         : pg::as_node(subtotals_.at(position - first_subtotal()).aggregate);
  return pg::call([&] {
    return pg::as_node(makeVar(1, static_cast<AttrNumber>(position + 1), exprType(expression),
                               exprTypmod(expression), exprCollation(expression), 0));
  });
}

Node* SubtotalPlan::column_for(Node* node) const {
  for (int i = 0; i < first_subtotal(); ++i) {
    if (pg::same_node(labels_[i], node)) return column_at(i);
  }
  if (!IsA(node, Aggref)) return nullptr;
  for (const auto& [aggregate, column] : results_) {
    if (pg::same_node(aggregate, node)) return column;
  }
  return nullptr;
}

int SubtotalPlan::position_of(const Subtotal& subtotal) {
  const auto same = std::ranges::find_if(subtotals_, [&](const Subtotal& known) {
    return known.kind == subtotal.kind && pg::same_node(known.aggregate, subtotal.aggregate);
  });
  const int position = first_subtotal() + static_cast<int>(same - subtotals_.begin());
  if (same == subtotals_.end()) subtotals_.push_back(subtotal);
  return position;
}

int SubtotalPlan::position_of_sum(Node* value, Expr* filter) {
  const ExactType& exact = *exact_type_of(value);
  Subtotal sum{Kind::sum, aggregate_of(exact.sum, exact.type_of_sum, value, filter)};
  sum.count = position_of({Kind::count, count_of_values(value, filter)});
  if (exact.type != NUMERICOID) return position_of(sum);
  Node* arithmetic = analysis::arithmetic_behind(level_, value);
  if (analysis::fixed_scale_of(arithmetic)) return position_of(sum);

  Node* scale = pg::function_of(F_SCALE, INT4OID, {value});
  sum.least_scale =
      position_of({Kind::least_scale, aggregate_of(F_MIN_INT4, INT4OID, scale, filter)});
  if (const std::optional<int> greatest = analysis::greatest_scale_of(arithmetic)) {
    Node* is_longest =
        pg::function_of(F_INT4EQ, BOOLOID, {scale, pg::constant_for(pg::to_value(*greatest))});
    Node* counted =
        pg::call(make_and_qual, filter != nullptr ? is_true(filter) : nullptr, is_longest);
    sum.longest = position_of(
        {Kind::count, aggregate_of(F_COUNT_, INT8OID, nullptr, reinterpret_cast<Expr*>(counted))});
  }
  return position_of(sum);
}

Node* SubtotalPlan::count_behind(int sum) const {
  return column_at(subtotals_.at(sum - first_subtotal()).count);
}

// Null unless the aggregate can be worked out from exact sums.
Node* SubtotalPlan::from_sums(const Aggref& aggregate) {
  if (list_length(aggregate.args) != 1) return nullptr;
  const Oid function = aggregate.aggfnoid;
  Node* value = pg::as_node(linitial_node(TargetEntry, aggregate.args)->expr);
  Expr* filter = aggregate.aggfilter;

  // The sum of booleans counts the true ones.
  if (function == F_BOOL_OR || function == F_BOOL_AND || function == F_EVERY) {
    const int sum = position_of_sum(pg::function_of(F_INT4_BOOL, INT4OID, {value}), filter);
    Node* needed =
        function == F_BOOL_OR ? pg::constant_for(pg::to_value(std::int64_t{1})) : count_behind(sum);
    return pg::function_of(F_INT8GE, BOOLOID, {column_at(sum), needed});
  }

  const ExactType* exact = exact_type_of(value);
  const std::optional<Spread> spread = spread_of(aggregate);
  if (exact == nullptr || (function != exact->sum && function != exact->average && !spread))
    return nullptr;
  const int sum = position_of_sum(value, filter);
  if (function == exact->sum) return column_at(sum);
  if (spread) {
    Node* square =
        pg::function_of(F_NUMERIC_MUL, NUMERICOID, {as_numeric(value), as_numeric(value)});
    return spread_from(*spread, count_behind(sum), as_numeric(column_at(sum)),
                       column_at(position_of_sum(square, filter)));
  }
  // The division that avg() ends with, so the scale is the same.
  return pg::function_of(F_NUMERIC_DIV, NUMERICOID,
                         {as_numeric(column_at(sum)), as_numeric(count_behind(sum))});
}

Node* SubtotalPlan::from_subtotals(Aggref* aggregate) {
  Kind kind = Kind::opaque;
  if (aggregate->aggdistinct == NIL && aggregate->aggorder == NIL) {
    if (Node* expression = from_sums(*aggregate)) return expression;
    if (OidIsValid(ordering_of(*aggregate))) kind = Kind::extreme;
    if (aggregate->aggfnoid == F_COUNT_ || aggregate->aggfnoid == F_COUNT_ANY) kind = Kind::count;
  }
  return column_at(position_of({kind, aggregate}));
}

std::string SubtotalPlan::layout() const {
  static constexpr std::array<std::string_view, 5> kKindNames{"count", "sum", "extreme", "scale",
                                                              "opaque"};
  std::vector<std::string> parts;
  for (int i = 0; i < std::ssize(columns_); ++i) {
    const pg::Column& column = columns_[i];
    if (i < first_subtotal()) {
      parts.push_back(fmt::format("key {}{}", column.type, version_of(column.collation)));
    } else {
      const auto kind = static_cast<std::size_t>(subtotals_[i - first_subtotal()].kind);
      parts.push_back(fmt::format("{} {}", kKindNames.at(kind), column.type));
    }
  }
  return join(parts, ", ");
}

}  // namespace late_arrival::delta
