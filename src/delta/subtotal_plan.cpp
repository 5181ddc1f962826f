#include "delta/subtotal_plan.hpp"

#include <algorithm>
#include <array>

#include "analysis/numbers.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace late_arrival::delta {
namespace {

using Kind = Subtotal::Kind;

struct ExactSum {
  Oid sum;
  Oid average;
  Oid type;
};

constexpr std::array<ExactSum, 4> kExactSums{{{F_SUM_INT2, F_AVG_INT2, INT8OID},
                                              {F_SUM_INT4, F_AVG_INT4, INT8OID},
                                              {F_SUM_INT8, F_AVG_INT8, NUMERICOID},
                                              {F_SUM_NUMERIC, F_AVG_NUMERIC, NUMERICOID}}};

Node* function_of(Oid function, Oid type, const std::vector<Node*>& arguments) {
  return pg::call([&] {
    List* list = NIL;
    for (Node* argument : arguments) list = lappend(list, argument);
    return pg::as_node(
        makeFuncExpr(function, type, list, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
  });
}

Node* as_numeric(Node* number) {
  if (pg::type_of(number) == NUMERICOID) return number;
  return function_of(F_NUMERIC_INT8, NUMERICOID, {number});
}

// With no argument, it is over whole rows.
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
  // AND goes on after a NULL, and an operand may fail on a row that the filter keeps out.
  Node* condition = filter != nullptr ? is_true(filter) : nullptr;
  for (Node* operand : analysis::operands_of(value)) {
    condition = pg::call([&] {
      NullTest* exists = makeNode(NullTest);
      exists->arg = reinterpret_cast<Expr*>(operand);
      exists->nulltesttype = IS_NOT_NULL;
      exists->location = -1;
      return make_and_qual(condition, pg::as_node(exists));
    });
  }
  return aggregate_of(F_COUNT_, INT8OID, nullptr, reinterpret_cast<Expr*>(condition));
}

bool is_part_of_date(Node* number) {
  const FuncExpr* call = NODE_AS(FuncExpr, number);
  if (call == nullptr || call->funcid >= FirstUnpinnedObjectId) return false;
  const std::string_view name = pg::call(get_func_name, call->funcid);
  return name == "extract" || name == "date_part";
}

bool is_loose(Node* key) {
  const Oid collation = pg::call(exprCollation, key);
  if (OidIsValid(collation) && !pg::call(get_collation_isdeterministic, collation)) return true;
  int32 typmod = pg::call(exprTypmod, key);
  const Oid type = pg::call(getBaseTypeAndTypmod, pg::type_of(key), &typmod);
  if (typmod >= 0 || is_part_of_date(key)) return false;
  if (type == NUMERICOID) return !analysis::fixed_scale_of(key);
  return type == BPCHAROID || type == FLOAT4OID || type == FLOAT8OID;
}

}  // namespace

Oid ordering_of(const Aggref& aggregate) {
  if (aggregate.aggfnoid >= FirstUnpinnedObjectId) return InvalidOid;
  return pg::call([&] {
    return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop,
                           ObjectIdGetDatum(aggregate.aggfnoid));
  });
}

std::optional<SubtotalPlan> SubtotalPlan::of(const analysis::Aggregation& aggregation,
                                             const mart::Shape& shape) {
  SubtotalPlan subtotal_plan{aggregation};
  subtotal_plan.keys_ = aggregation.keys;
  subtotal_plan.has_loose_key_ = std::ranges::any_of(aggregation.keys, is_loose);
  if (const std::optional<int> position = shape.date()) {
    // A date that only a primary key ties to the group may differ among the copies of one row.
    Node* date = aggregation.outputs.at(*position);
    if (analysis::has_aggregate(date) || subtotal_plan.in_group_terms(date) == nullptr)
      return std::nullopt;
    std::erase_if(subtotal_plan.keys_, [&](Node* key) { return pg::same_node(key, date); });
    subtotal_plan.keys_.insert(subtotal_plan.keys_.begin(), date);
  }
  subtotal_plan.position_of({Kind::count, aggregate_of(F_COUNT_, INT8OID, nullptr, nullptr)});

  for (Node* output : aggregation.outputs) {
    subtotal_plan.outputs_.push_back(subtotal_plan.in_group_terms(output));
    if (subtotal_plan.outputs_.back() == nullptr) return std::nullopt;
  }
  for (Node* original : aggregation.conditions) {
    if (!analysis::has_aggregate(original)) continue;
    Node* condition = subtotal_plan.in_group_terms(original);
    if (condition == nullptr) return std::nullopt;
    subtotal_plan.condition_ = pg::call(make_and_qual, subtotal_plan.condition_, condition);
  }
  for (Node* expression : subtotal_plan.expressions()) {
    const Oid type = pg::type_of(expression);
    if (!pg::is_plain(pg::form_of(type))) return std::nullopt;
    subtotal_plan.columns_.push_back({fmt::format("c{}", subtotal_plan.columns_.size()), type,
                                      pg::call(exprTypmod, expression),
                                      pg::call(exprCollation, expression)});
  }
  // A query for the groups lists the keys twice.
  if (subtotal_plan.columns_.size() + subtotal_plan.keys_.size() > MaxHeapAttributeNumber)
    return std::nullopt;
  return subtotal_plan;
}

std::vector<Node*> SubtotalPlan::expressions() const {
  std::vector<Node*> all = keys_;
  for (const Subtotal& subtotal : subtotals_) all.push_back(pg::as_node(subtotal.aggregate));
  return all;
}

Node* SubtotalPlan::column_at(int position) const {
  Node* expression = expressions().at(position);
  return pg::call([&] {
    return pg::as_node(makeVar(1, static_cast<AttrNumber>(position + 1), exprType(expression),
                               exprTypmod(expression), exprCollation(expression), 0));
  });
}

int SubtotalPlan::position_of(const Subtotal& subtotal) {
  const auto same = std::ranges::find_if(subtotals_, [&](const Subtotal& known) {
    return known.kind == subtotal.kind && pg::same_node(known.aggregate, subtotal.aggregate);
  });
  const int position = key_count() + static_cast<int>(same - subtotals_.begin());
  if (same == subtotals_.end()) subtotals_.push_back(subtotal);
  return position;
}

int SubtotalPlan::position_of_sum(const Aggref& original, Oid function, Oid type) {
  Node* value = pg::as_node(linitial_node(TargetEntry, original.args)->expr);
  Expr* filter = original.aggfilter;
  Subtotal sum{Kind::sum, aggregate_of(function, type, value, filter)};
  sum.count = position_of({Kind::count, count_of_values(value, filter)});
  if (function == F_SUM_NUMERIC && !analysis::fixed_scale_of(value)) {
    Node* scale = function_of(F_SCALE, INT4OID, {value});
    sum.least_scale =
        position_of({Kind::least_scale, aggregate_of(F_MIN_INT4, INT4OID, scale, filter)});
  }
  return position_of(sum);
}

Node* SubtotalPlan::from_subtotals(Aggref* aggregate) {
  if (aggregate->aggdistinct != NIL || aggregate->aggorder != NIL) return nullptr;
  const Oid function = aggregate->aggfnoid;
  if (function == F_COUNT_ || function == F_COUNT_ANY) {
    return column_at(position_of({Kind::count, aggregate}));
  }
  if (OidIsValid(ordering_of(*aggregate)))
    return column_at(position_of({Kind::extreme, aggregate}));
  for (const ExactSum& exact : kExactSums) {
    if (function != exact.sum && function != exact.average) continue;
    const int sum = position_of_sum(*aggregate, exact.sum, exact.type);
    if (function == exact.sum) return column_at(sum);
    // The division that avg() ends with, so the scale is the same.
    const int count = subtotals_[sum - key_count()].count;
    return function_of(F_NUMERIC_DIV, NUMERICOID,
                       {as_numeric(column_at(sum)), as_numeric(column_at(count))});
  }
  return nullptr;
}

Node* SubtotalPlan::in_group_terms(Node* expression) {
  bool is_complete = true;
  Node* result = pg::with_replaced(expression, [&](Node* node) -> Node* {
    const auto key = std::ranges::find_if(keys_, [&](Node* it) { return pg::same_node(it, node); });
    if (key != keys_.end()) return column_at(static_cast<int>(key - keys_.begin()));
    if (!IsA(node, Aggref) && !IsA(node, Var) && !IsA(node, GroupingFunc)) return nullptr;
    Node* value = IsA(node, Aggref) ? from_subtotals(castNode(Aggref, node)) : nullptr;
    is_complete &= value != nullptr;
    return value != nullptr ? value : node;
  });
  return is_complete ? result : nullptr;
}

std::string SubtotalPlan::layout() const {
  static constexpr std::array<std::string_view, 4> kKindNames{"count", "sum", "extreme", "scale"};
  std::vector<std::string> parts;
  for (int i = 0; i < std::ssize(columns_); ++i) {
    const std::string_view role =
        i < key_count() ? "key"
                        : kKindNames.at(static_cast<std::size_t>(subtotals_[i - key_count()].kind));
    parts.push_back(fmt::format("{} {}", role, pg::name_of(pg::form_of(columns_[i].type))));
  }
  return "format 1: " + join(parts, ", ");
}

Query* SubtotalPlan::groups_query() const { return aggregation_->select(expressions()); }

Query* SubtotalPlan::rows_query(const pg::NamedRows& groups) const {
  return pg::copy_of(pg::select_from(pg::entry_for(groups), outputs_, condition_));
}

}  // namespace late_arrival::delta
