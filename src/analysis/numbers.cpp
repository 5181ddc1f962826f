#include "analysis/numbers.hpp"

#include <algorithm>
#include <array>

#include "pg/nodes.hpp"
#include "pg/numeric.hpp"

extern "C" {
#include "utils/fmgroids.h"
}

namespace late_arrival::analysis {
namespace {

constexpr std::array<Oid, 3> kFromInteger{F_NUMERIC_INT2, F_NUMERIC_INT4, F_NUMERIC_INT8};
// Each gives NULL if an argument is NULL, and never otherwise.
constexpr std::array<Oid, 6> kNumericOperations{F_NUMERIC_ADD,    F_NUMERIC_SUB,
                                                F_NUMERIC_MUL,    F_NUMERIC_DIV,
                                                F_NUMERIC_UMINUS, F_NUMERIC_NUMERIC_INT4};

struct Operation {
  Oid function = InvalidOid;
  std::vector<Node*> operands;

  template <std::size_t Size>
  [[nodiscard]] bool is_among(const std::array<Oid, Size>& functions) const {
    return std::ranges::count(functions, function) > 0;
  }
};

Operation operation_in(Node* number) {
  if (const OpExpr* operation = NODE_AS(OpExpr, number)) {
    return {pg::call(get_opcode, operation->opno), pg::items_of<Node>(operation->args)};
  }
  const FuncExpr* call = NODE_AS(FuncExpr, number);
  return call != nullptr ? Operation{call->funcid, pg::items_of<Node>(call->args)} : Operation{};
}

// The scale is in the low 11 bits of a numeric's modifier.  A negative scale means no decimals.
int scale_in(int32 typmod) {
  const int bits = (typmod - VARHDRSZ) & 0x7ff;
  return bits < 0x400 ? bits : 0;
}

// The values that a CASE or a COALESCE chooses among, NULL aside.
std::vector<Node*> choices_in(Node* number) {
  std::vector<Node*> choices;
  if (const auto* either = NODE_AS(CoalesceExpr, number))
    choices = pg::items_of<Node>(either->args);
  if (const auto* cases = NODE_AS(CaseExpr, number)) {
    choices.push_back(pg::as_node(cases->defresult));
    for (const auto* when : pg::items_of<CaseWhen>(cases->args))
      choices.push_back(pg::as_node(when->result));
  }
  std::erase_if(choices, [](const Node* choice) {
    const Const* constant = NODE_AS(Const, choice);
    return constant != nullptr && constant->constisnull;
  });
  return choices;
}

std::optional<int> scale_of(Node* number, bool may_vary) {
  pg::call(check_stack_depth);
  int32 typmod = pg::call(exprTypmod, number);
  if (const RelabelType* cast = NODE_AS(RelabelType, number); cast != nullptr && typmod < 0) {
    pg::call(getBaseTypeAndTypmod, pg::type_of(cast->arg), &typmod);
  }
  if (typmod >= 0) return scale_in(typmod);
  if (const Const* constant = NODE_AS(Const, number)) {
    if (constant->constisnull) return std::nullopt;
    Numeric value = pg::call([&] { return DatumGetNumeric(constant->constvalue); });
    return pg::scale_of(value);
  }

  std::optional<int> greatest;
  for (Node* choice : choices_in(number)) {
    const std::optional<int> own = scale_of(choice, may_vary);
    if (!own || (greatest && own != greatest && !may_vary)) return std::nullopt;
    greatest = std::max(greatest, own);
  }
  if (greatest) return greatest;

  const Operation operation = operation_in(number);
  if (operation.is_among(kFromInteger)) return 0;
  if (!operation.is_among(kNumericOperations) || operation.function == F_NUMERIC_DIV) {
    return std::nullopt;
  }
  int scale = 0;
  for (Node* operand : operation.operands) {
    const std::optional<int> own =
        pg::type_of(operand) == NUMERICOID ? scale_of(operand, may_vary) : std::nullopt;
    if (!own) return std::nullopt;
    scale = operation.function == F_NUMERIC_MUL ? scale + *own : std::max(scale, *own);
  }
  return scale;
}

}  // namespace

std::optional<int> fixed_scale_of(Node* number) { return scale_of(number, false); }

std::optional<int> greatest_scale_of(Node* number) { return scale_of(number, true); }

Node* arithmetic_behind(Query* query, Node* number) {
  pg::call(check_stack_depth);
  return pg::with_replaced(pg::in_base_terms(query, number), [&](Node* node) -> Node* {
    if (IsA(node, SubLink)) return node;
    const Var* column = NODE_AS(Var, node);
    if (column == nullptr || column->vartype != NUMERICOID || column->vartypmod >= 0 ||
        column->varlevelsup != 0) {
      return nullptr;
    }
    Query* inner = rt_fetch(column->varno, query->rtable)->subquery;
    if (inner == nullptr || inner->setOperations != nullptr) return nullptr;
    return arithmetic_behind(inner,
                             pg::as_node(pg::outputs_of(inner).at(column->varattno - 1)->expr));
  });
}

std::vector<Node*> operands_of(Node* number) {
  pg::call(check_stack_depth);
  const Const* constant = NODE_AS(Const, number);
  if (constant != nullptr && !constant->constisnull) return {};
  const Operation operation = operation_in(number);
  if (!operation.is_among(kNumericOperations) && !operation.is_among(kFromInteger)) return {number};
  std::vector<Node*> operands;
  for (Node* operand : operation.operands) {
    std::ranges::copy(operands_of(operand), std::back_inserter(operands));
  }
  return operands;
}

}  // namespace late_arrival::analysis
