#include "pg/json.hpp"

#include "pg/nodes.hpp"

extern "C" {
#include "common/shortest_dec.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
}

namespace late_arrival::pg {
namespace {

JsonbValue json_string(std::string_view text) {
  JsonbValue value{};
  value.type = jbvString;
  value.val.string.val = const_cast<char*>(text.data());
  value.val.string.len = static_cast<int>(text.size());
  return value;
}

JsonbValue json_null() {
  JsonbValue value{};
  value.type = jbvNull;
  return value;
}

JsonbValue json_boolean(bool truth) {
  JsonbValue value{};
  value.type = jbvBool;
  value.val.boolean = truth;
  return value;
}

JsonbValue json_time(Datum time, Oid type, const int* seconds_west = nullptr) {
  return json_string(call(JsonEncodeDateTime, nullptr, time, type, seconds_west));
}

JsonbValue json_instant(Datum moment, TimeZone& zone) {
  const TimestampTz utc = DatumGetTimestampTz(moment);
  // The first hours of time have no local form in the west.
  const bool shiftable = !TIMESTAMP_NOT_FINITE(utc) && utc > MIN_TIMESTAMP + USECS_PER_DAY;
  const int seconds_west = shiftable ? static_cast<int>(-zone.offset_at(utc) / USECS_PER_SEC) : 0;
  return json_time(moment, TIMESTAMPTZOID, &seconds_west);
}

JsonbValue json_nested(Datum datum, Oid type) {
  return call([&] {
    // to_jsonb() learns its argument's type from the expression that calls it.
    FmgrInfo function;
    fmgr_info(F_TO_JSONB, &function);
    function.fn_expr = as_node(makeFuncExpr(F_TO_JSONB, JSONBOID,
                                            lappend(NIL, makeNullConst(type, -1, InvalidOid)),
                                            InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
    Jsonb* json = DatumGetJsonbP(FunctionCall1(&function, datum));
    JsonbValue value{};
    if (!JsonbExtractScalar(&json->root, &value)) JsonbToJsonbValue(json, &value);
    return value;
  });
}

Numeric parse_number(const char* text) {
  return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
                                             ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

}  // namespace

JsonEncoder::JsonEncoder(Oid type) : type_{call(getBaseType, type)}, form_{form_of(type_)} {}

JsonEncoder::Form JsonEncoder::form_of(Oid base_type) {
  static constexpr std::array<std::pair<Oid, Form>, 16> kForms{{
      {INT2OID, Form::int2},
      {INT4OID, Form::int4},
      {INT8OID, Form::int8},
      {NUMERICOID, Form::numeric},
      {FLOAT4OID, Form::float4},
      {FLOAT8OID, Form::float8},
      {BOOLOID, Form::boolean},
      {DATEOID, Form::date},
      {TIMESTAMPOID, Form::timestamp},
      {TIMESTAMPTZOID, Form::timestamptz},
      {UUIDOID, Form::uuid},
      {TEXTOID, Form::text},
      {VARCHAROID, Form::text},
      {BPCHAROID, Form::text},
      {JSONOID, Form::nested},
      {JSONBOID, Form::nested},
  }};
  for (const auto& [type, form] : kForms) {
    if (type == base_type) return form;
  }
  const bool nested = call([&] { return type_is_array(base_type) || type_is_rowtype(base_type); });
  return nested ? Form::nested : Form::other;
}

JsonbValue JsonEncoder::encode(Value value, TimeZone& zone) const {
  if (value.is_null) return json_null();
  if (is_number()) return json_number(to_numeric(value));
  switch (form_) {
    case Form::boolean:
      return json_boolean(DatumGetBool(value.datum));
    case Form::date:
    case Form::timestamp:
      return json_time(value.datum, type_);
    case Form::timestamptz:
      return json_instant(value.datum, zone);
    case Form::nested:
      return json_nested(value.datum, type_);
    case Form::text: {
      const text* string = call([&] { return DatumGetTextPP(value.datum); });
      return json_string({VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)});
    }
    default:
      return encode_as_text(value);
  }
}

JsonbValue JsonEncoder::encode_as_text(Value value) const {
  if (value.is_null) return json_null();
  return json_string(call([&] {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type_, &output, &is_varlena);
    return OidOutputFunctionCall(output, value.datum);
  }));
}

Numeric JsonEncoder::to_numeric(Value value) const {
  return call([&] {
    if (value.is_null) return int64_to_numeric(0);
    switch (form_) {
      case Form::int2:
        return int64_to_numeric(DatumGetInt16(value.datum));
      case Form::int4:
        return int64_to_numeric(DatumGetInt32(value.datum));
      case Form::int8:
        return int64_to_numeric(DatumGetInt64(value.datum));
      case Form::float4:
        return parse_number(float_to_shortest_decimal(DatumGetFloat4(value.datum)));
      case Form::float8:
        return parse_number(double_to_shortest_decimal(DatumGetFloat8(value.datum)));
      default:
        return DatumGetNumeric(value.datum);
    }
  });
}

JsonbValue json_number(Numeric number) {
  if (numeric_is_nan(number) || numeric_is_inf(number)) {
    return json_string(call([&] {
      return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number)));
    }));
  }
  JsonbValue value{};
  value.type = jbvNumeric;
  value.val.numeric = number;
  return value;
}

std::string json_text(Value json) {
  return call([&] { return DatumGetCString(DirectFunctionCall1(jsonb_out, json.datum)); });
}

std::optional<std::vector<std::pair<std::string, JsonbValue>>> json_members(Value json) {
  Jsonb* object = call([&] { return DatumGetJsonbP(json.datum); });
  if (!JB_ROOT_IS_OBJECT(object)) return std::nullopt;
  std::vector<std::pair<std::string, JsonbValue>> members;
  JsonbIterator* iterator = call(JsonbIteratorInit, &object->root);
  JsonbValue value{};
  while (const JsonbIteratorToken token = call(JsonbIteratorNext, &iterator, &value, true)) {
    if (token == WJB_KEY)
      members.emplace_back(std::string(value.val.string.val, value.val.string.len), value);
    if (token == WJB_VALUE) members.back().second = value;
  }
  return members;
}

bool JsonLess::operator()(Value left, Value right) const {
  return call([&] { return DatumGetBool(DirectFunctionCall2(jsonb_lt, left.datum, right.datum)); });
}

Numeric add(Numeric left, Numeric right) {
  return call(numeric_add_opt_error, left, right, nullptr);
}

Numeric subtract(Numeric left, Numeric right) {
  return call(numeric_sub_opt_error, left, right, nullptr);
}

JsonObject::JsonObject() { call(pushJsonbValue, &state_, WJB_BEGIN_OBJECT, nullptr); }

void JsonObject::add(std::string_view key, JsonbValue value) {
  JsonbValue name = json_string(key);
  call([&] {
    pushJsonbValue(&state_, WJB_KEY, &name);
    pushJsonbValue(&state_, WJB_VALUE, &value);
  });
}

Value JsonObject::finish() {
  const Jsonb* json =
      call([&] { return JsonbValueToJsonb(pushJsonbValue(&state_, WJB_END_OBJECT, nullptr)); });
  return {JSONBOID, PointerGetDatum(json), false};
}

}  // namespace late_arrival::pg
