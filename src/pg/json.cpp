#include "pg/json.hpp"

#include <algorithm>

#include "pg/flat_json.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "common/shortest_dec.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
}

namespace late_arrival::pg {
namespace {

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
  // West of UTC, the earliest timestamps would have a local time that is out of range.
  const bool shiftable = !TIMESTAMP_NOT_FINITE(utc) && utc > MIN_TIMESTAMP + USECS_PER_DAY;
  const int seconds_west = shiftable ? static_cast<int>(-zone.offset_at(utc) / USECS_PER_SEC) : 0;
  return json_time(moment, TIMESTAMPTZOID, &seconds_west);
}

JsonbValue json_nested(Datum datum, Oid type) {
  const Datum json = call([&] {
    // to_jsonb() learns its argument's type from the expression that calls it.
    FmgrInfo function;
    fmgr_info(F_TO_JSONB, &function);
    function.fn_expr = as_node(makeFuncExpr(F_TO_JSONB, JSONBOID,
                                            lappend(NIL, makeNullConst(type, -1, InvalidOid)),
                                            InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
    return FunctionCall1(&function, datum);
  });
  return json_member({JSONBOID, json, false});
}

}  // namespace

JsonEncoder::JsonEncoder(Oid type) : type_{call(getBaseType, type)}, form_{form_of(type_)} {}

JsonbValue JsonEncoder::encode(Value value, TimeZone& zone) const {
  if (value.is_null) return json_null();
  if (pg::is_number(form_)) return json_number(to_numeric(value));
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
    case Form::text:
      return json_string(text_in(value.datum));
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
    if (is_money()) return DatumGetNumeric(DirectFunctionCall1(cash_numeric, value.datum));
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

Numeric JsonEncoder::to_numeric(JsonbValue encoded) const {
  if (!is_money() || encoded.type != jbvString) return number_in(encoded);
  const std::string text{string_in(encoded)};
  const Datum cash =
      call([&] { return DirectFunctionCall1(cash_in, CStringGetDatum(text.c_str())); });
  return to_numeric(Value{MONEYOID, cash, false});
}

JsonbValue json_string(std::string_view text) {
  JsonbValue value{};
  value.type = jbvString;
  value.val.string.val = const_cast<char*>(text.data());
  value.val.string.len = static_cast<int>(text.size());
  return value;
}

JsonbValue json_number(Numeric number) {
  if (numeric_is_nan(number) || numeric_is_inf(number)) return json_string(digits_of(number));
  JsonbValue value{};
  value.type = jbvNumeric;
  value.val.numeric = number;
  return value;
}

JsonbValue json_member(Value json) {
  if (json.is_null) return json_null();
  return call([&] {
    Jsonb* whole = DatumGetJsonbP(json.datum);
    JsonbValue value{};
    if (!JsonbExtractScalar(&whole->root, &value)) JsonbToJsonbValue(whole, &value);
    return value;
  });
}

Value json_of(JsonbValue member) {
  return {JSONBOID, PointerGetDatum(call(JsonbValueToJsonb, &member)), false};
}

std::string json_text(Value json) {
  return call([&] { return DatumGetCString(DirectFunctionCall1(jsonb_out, json.datum)); });
}

std::optional<JsonMembers> json_members(Value json) {
  Jsonb* object = call([&] { return DatumGetJsonbP(json.datum); });
  if (!JB_ROOT_IS_OBJECT(object)) return std::nullopt;
  JsonMembers members;
  JsonbIterator* iterator = call(JsonbIteratorInit, &object->root);
  JsonbValue value{};
  while (const JsonbIteratorToken token = call(JsonbIteratorNext, &iterator, &value, true)) {
    if (token == WJB_KEY) members.emplace_back(std::string{string_in(value)}, value);
    if (token == WJB_VALUE) members.back().second = value;
  }
  return members;
}

JsonMembers members_of(Value json) {
  return json.is_null ? JsonMembers{} : json_members(json).value_or(JsonMembers{});
}

Value object_of(const JsonMembers& members) {
  JsonObject object;
  for (const auto& [name, value] : members) object.add(name, value);
  return object.finish();
}

Value json_object(std::initializer_list<std::pair<const char*, Value>> members) {
  TimeZone utc = TimeZone::named("UTC");
  JsonObject object;
  for (const auto& [name, value] : members) {
    if (!value.is_null) object.add(name, JsonEncoder{value.type}.encode(value, utc));
  }
  return object.finish();
}

Value with_member(Value json, const char* name, Value value) {
  JsonMembers members = members_of(json);
  std::ranges::move(members_of(json_object({{name, value}})), std::back_inserter(members));
  return object_of(members);
}

JsonbValue member_of(Value json, std::string_view name) {
  JsonbValue member = json_null();
  if (json.is_null) return member;
  call([&] {
    Jsonb* object = DatumGetJsonbP(json.datum);
    if (JB_ROOT_IS_OBJECT(object))
      getKeyJsonValueFromContainer(&object->root, name.data(), static_cast<int>(name.size()),
                                   &member);
  });
  return member;
}

bool json_equal(JsonbValue left, JsonbValue right) {
  const Datum first = json_of(left).datum;
  const Datum second = json_of(right).datum;
  return call([&] { return DatumGetBool(DirectFunctionCall2(jsonb_eq, first, second)); });
}

Numeric number_in(JsonbValue member) {
  if (member.type == jbvNumeric) return member.val.numeric;
  if (member.type != jbvString) return call(int64_to_numeric, 0);
  return parse_number(std::string{string_in(member)}.c_str());
}

void JsonSum::add(Value json, int sign) {
  const std::optional<FlatObject> object = FlatObject::of(json);
  if (!object) return;
  object->for_each([&](std::string_view name, const JsonbValue& member) {
    auto sum = std::ranges::find_if(sums_, [&](const auto& it) { return it.first == name; });
    const bool is_new = sum == sums_.end();
    if (is_new) sum = sums_.insert(sum, {std::string{name}, {}});
    Numeric so_far =
        is_new ? call(int64_to_numeric, 0) : reinterpret_cast<Numeric>(sum->second.data());
    const auto* total =
        reinterpret_cast<const char*>((sign > 0 ? pg::add : subtract)(so_far, number_in(member)));
    sum->second.assign(total, total + VARSIZE(total));
  });
}

Value JsonSum::total() const {
  JsonObject object;
  for (const auto& [name, bytes] : sums_)
    object.add(name, json_number(reinterpret_cast<Numeric>(const_cast<char*>(bytes.data()))));
  return object.finish();
}

bool JsonLess::operator()(Value left, Value right) const {
  return call([&] { return DatumGetBool(DirectFunctionCall2(jsonb_lt, left.datum, right.datum)); });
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
