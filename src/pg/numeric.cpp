#include "pg/numeric.hpp"

namespace late_arrival::pg {

Numeric parse_number(const char* text) {
  return call([&] {
    return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
                                               ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
  });
}

Numeric add(Numeric left, Numeric right) {
  return call(numeric_add_opt_error, left, right, nullptr);
}

Numeric subtract(Numeric left, Numeric right) {
  return call(numeric_sub_opt_error, left, right, nullptr);
}

std::optional<int> scale_of(Numeric number) {
  if (numeric_is_nan(number) || numeric_is_inf(number)) return std::nullopt;
  return call(
      [&] { return DatumGetInt32(DirectFunctionCall1(numeric_scale, NumericGetDatum(number))); });
}

}  // namespace late_arrival::pg
