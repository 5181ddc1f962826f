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
// Each is strict, and never gives NULL for values.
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

// The scale is in the low 11 bits of a numeric's modifier.  Values of a negative one have none.
int scale_in(int32 typmod) {
  const int bits = (typmod - VARHDRSZ) & 0x7ff;
  return bits < 0x400 ? bits : 0;
}

}  // namespace

std::optional<int> fixed_scale_of(Node* number) {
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

  const Operation operation = operation_in(number);
  if (operation.is_among(kFromInteger)) return 0;
  if (!operation.is_among(kNumericOperations) || operation.function == F_NUMERIC_DIV) {
    return std::nullopt;
  }
  int scale = 0;
  for (Node* operand : operation.operands) {
    const std::optional<int> own =
        pg::type_of(operand) == NUMERICOID ? fixed_scale_of(operand) : std::nullopt;
    if (!own) return std::nullopt;
    scale = operation.function == F_NUMERIC_MUL ? scale + *own : std::max(scale, *own);
  }
  return scale;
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
