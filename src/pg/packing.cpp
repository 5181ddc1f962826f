#include "pg/packing.hpp"

#include <array>
#include <charconv>

#include "pg/flat_json.hpp"
#include "pg/numeric.hpp"

extern "C" {
#include "utils/jsonb.h"
}

namespace late_arrival::pg {
namespace {

constexpr std::string_view kPackedNull = "\\N";
constexpr std::string_view kPackedLeftOut = "\\U\t";

[[noreturn]] void refuse_packed() { throw Error{ERRCODE_DATA_CORRUPTED, "malformed packed rows"}; }

template <typename Number>
Number number_in(std::string_view field) {
  Number number{};
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
  if (error != std::errc{} || end != field.end()) refuse_packed();
  return number;
}

std::string unescaped(std::string_view field) {
  std::string text;
  for (std::size_t at = field.find('\\'); at < field.size(); at = field.find('\\')) {
    if (at + 1 == field.size()) refuse_packed();
    text.append(field.substr(0, at)).push_back(field[at + 1] == 't' ? '\t' : '\\');
    field.remove_prefix(at + 2);
  }
  return text.append(field);
}

const char* output_of(PGFunction function, Datum value) {
  return call([&] { return DatumGetCString(DirectFunctionCall1(function, value)); });
}

Datum input_of(PGFunction function, const std::string& text) {
  return call([&] { return DirectFunctionCall1(function, CStringGetDatum(text.c_str())); });
}

Datum datum_in(Form form, std::string_view field) {
  switch (form) {
    case Form::int2:
      return Int16GetDatum(number_in<int16>(field));
    case Form::int4:
    case Form::date:
      return Int32GetDatum(number_in<int32>(field));
    case Form::int8:
    case Form::timestamp:
    case Form::timestamptz:
      return Int64GetDatum(number_in<int64>(field));
    case Form::boolean:
      return BoolGetDatum(number_in<int>(field) != 0);
    case Form::float4:
      return Float4GetDatum(number_in<float>(field));
    case Form::float8:
      return Float8GetDatum(number_in<double>(field));
    case Form::numeric:
      return NumericGetDatum(parse_number(std::string{field}.c_str()));
    case Form::uuid:
      return input_of(uuid_in, std::string{field});
    case Form::text:
      return to_value(unescaped(field)).datum;
    default:
      return input_of(jsonb_in, unescaped(field));
  }
}

}  // namespace

template <typename Number>
void Packer::add_number(Number number) {
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end() - 1, number).ptr;
  *end++ = '\t';
  text_.append(digits.data(), end - digits.data());
}

void Packer::add(std::int64_t number) { add_number(number); }

void Packer::add_left_out() { text_.append(kPackedLeftOut); }

void Packer::add(std::string_view text) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\t' && text[at] != '\\') continue;
    text_.append(text.substr(copied, at - copied)).append(text[at] == '\t' ? "\\t" : "\\\\");
    copied = at + 1;
  }
  text_.append(text.substr(copied)).push_back('\t');
}

void Packer::add(Form form, Value value) {
  if (value.is_null) return text_.append(kPackedNull).push_back('\t');
  switch (form) {
    case Form::int2:
      return add_number(DatumGetInt16(value.datum));
    case Form::int4:
    case Form::date:
      return add_number(DatumGetInt32(value.datum));
    case Form::int8:
    case Form::timestamp:
    case Form::timestamptz:
      return add_number(DatumGetInt64(value.datum));
    case Form::boolean:
      return add_number(DatumGetBool(value.datum) ? 1 : 0);
    case Form::float4:
      return add_number(DatumGetFloat4(value.datum));
    case Form::float8:
      return add_number(DatumGetFloat8(value.datum));
    case Form::numeric:
      return add(output_of(numeric_out, value.datum));
    case Form::uuid:
      return add(output_of(uuid_out, value.datum));
    case Form::text:
      return add(text_in(value.datum));
    default:
      if (const auto object = FlatObject::of(value); object && object->print(text_))
        return text_.push_back('\t');
      return add(output_of(jsonb_out, value.datum));
  }
}

Unpacker::Unpacker(Value text) : rest_{text_in(text.datum)} {}

std::string_view Unpacker::next_field() {
  const std::size_t end = rest_.find('\t');
  if (end == std::string_view::npos) refuse_packed();
  const std::string_view field = rest_.substr(0, end);
  rest_.remove_prefix(end + 1);
  return field;
}

Value Unpacker::next(Form form) {
  const std::string_view field = next_field();
  if (field == kPackedNull) return {type_with(form)};
  return {type_with(form), datum_in(form, field), false};
}

bool Unpacker::skip_left_out() {
  if (!rest_.starts_with(kPackedLeftOut)) return false;
  rest_.remove_prefix(kPackedLeftOut.size());
  return true;
}

std::string Unpacker::next_text() { return unescaped(next_field()); }

std::int64_t Unpacker::next_integer() { return number_in<std::int64_t>(next_field()); }

}  // namespace late_arrival::pg
