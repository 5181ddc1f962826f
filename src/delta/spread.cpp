#include "delta/spread.hpp"

#include <map>

#include "pg/function.hpp"
#include "pg/nodes.hpp"
#include "pg/numeric.hpp"
#include "pg/session.hpp"

extern "C" {
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "utils/syscache.h"
}

namespace late_arrival::delta {
namespace {

// Looks the function up in the system cache.  A lookup by name would need USAGE on the internal
// schema, which the mart's owner lacks.
Oid spread_function() {
  static constexpr std::array<Oid, 5> kTypes{INT8OID, NUMERICOID, NUMERICOID, BOOLOID, BOOLOID};
  return pg::call([] {
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("spread"),
                           PointerGetDatum(buildoidvector(kTypes.data(), kTypes.size())),
                           ObjectIdGetDatum(get_namespace_oid(pg::kInternalSchema, false)));
  });
}

Datum times(Datum left, Datum right) { return DirectFunctionCall2(numeric_mul, left, right); }

Datum rounded(Datum number, int scale) {
  return DirectFunctionCall2(numeric_round, number, Int32GetDatum(scale));
}

// stddev() rounds the root to the variance's own scale, which sqrt() cannot be told to do.  So we
// take the root with enough extra decimals that rounding it again gives the same result.
Datum root_of(Datum variance) {
  const int scale = DatumGetInt32(DirectFunctionCall1(numeric_scale, variance));
  const auto digits = std::strlen(DatumGetCString(DirectFunctionCall1(numeric_out, variance)));
  const Datum padded = rounded(variance, scale + static_cast<int>(digits) + 4);
  return rounded(DirectFunctionCall1(numeric_sqrt, padded), scale);
}

}  // namespace

std::optional<Spread> spread_of(const Aggref& aggregate) {
  static const std::map<std::string_view, Spread> kSpreads{
      {"variance", {true, false}}, {"var_samp", {true, false}},   {"var_pop", {false, false}},
      {"stddev", {true, true}},    {"stddev_samp", {true, true}}, {"stddev_pop", {false, true}}};
  if (aggregate.aggfnoid >= FirstUnpinnedObjectId || aggregate.aggtype != NUMERICOID)
    return std::nullopt;
  const auto found = kSpreads.find(pg::call(get_func_name, aggregate.aggfnoid));
  return found != kSpreads.end() ? std::optional{found->second} : std::nullopt;
}

Node* spread_from(Spread spread, Node* count, Node* sum, Node* sum_of_squares) {
  return pg::function_of(
      spread_function(), NUMERICOID,
      {count, sum, sum_of_squares, pg::call(makeBoolConst, spread.is_sample, false),
       pg::call(makeBoolConst, spread.takes_root, false)});
}

// The variance is (n * sum of squares - sum * sum) / (n * n), or / (n * (n - 1)) for a sample.
SQL_FUNCTION(spread) {
  const auto count = call.required<std::int64_t>(0);
  const Datum sum = call.required<pg::Value>(1).datum;
  const Datum squares = call.required<pg::Value>(2).datum;
  const std::int64_t freedom = count - (call.required<bool>(3) ? 1 : 0);
  const bool takes_root = call.required<bool>(4);
  if (freedom <= 0) return call.result(pg::Value{NUMERICOID});

  return pg::call([&] {
    const Datum n = NumericGetDatum(int64_to_numeric(count));
    const Datum zero = NumericGetDatum(int64_to_numeric(0));
    const Datum numerator = DirectFunctionCall2(numeric_sub, times(n, squares), times(sum, sum));
    if (numeric_is_nan(DatumGetNumeric(numerator))) return numerator;
    if (DatumGetBool(DirectFunctionCall2(numeric_le, numerator, zero))) return zero;
    const Datum variance = DirectFunctionCall2(
        numeric_div, numerator, times(n, NumericGetDatum(int64_to_numeric(freedom))));
    return takes_root ? root_of(variance) : variance;
  });
}

}  // namespace late_arrival::delta
