#include "pg/numeric.hpp"

namespace late_arrival::pg {
namespace {

char* input_text(Numeric number, Oid type) {
  if (type == NUMERICOID) return digits_of(number);
  if (type != MONEYOID) return call(numeric_normalize, number);
  // The input of money uses the decimal point of lc_monetary, so let the type print it.
  return call([&] {
    const Datum cash = DirectFunctionCall1(numeric_cash, NumericGetDatum(number));
    return DatumGetCString(DirectFunctionCall1(cash_out, cash));
  });
}

}  // namespace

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

bool is_zero(Numeric number) { return shortest_text(number) == "0"; }

double to_double(Numeric number) {
  return call([&] {
    return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, NumericGetDatum(number)));
  });
}

char* digits_of(Numeric number) {
  return call(
      [&] { return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number))); });
}

std::string shortest_text(Numeric number) { return call(numeric_normalize, number); }

Value number_as(Numeric number, Oid type, int32 typmod) {
  char* text = input_text(number, call(getBaseType, type));
  const Datum value = call([&] {
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &input, &parameter);
    return OidInputFunctionCall(input, text, parameter, typmod);
  });
  return {type, value, false};
}

}  // namespace late_arrival::pg
