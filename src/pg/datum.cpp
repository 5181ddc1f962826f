#include "pg/datum.hpp"

#include <array>

extern "C" {
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/datetime.h"
#include "utils/datum.h"
#include "utils/json.h"
}

namespace late_arrival::pg {
namespace {

struct Layout {
  int16 length;
  bool by_value;
  char alignment;
};

Layout layout_of(Oid type) {
  Layout layout{};
  call(get_typlenbyvalalign, type, &layout.length, &layout.by_value, &layout.alignment);
  return layout;
}

}  // namespace

Datum Codec<std::string>::encode(std::string_view text) {
  return PointerGetDatum(
      call(cstring_to_text_with_len, text.data(), static_cast<int>(text.size())));
}

std::string Codec<std::string>::decode(Datum datum) { return std::string{text_in(datum)}; }

Datum Codec<Interval>::encode(const Interval& interval) {
  auto* copy = static_cast<Interval*>(call(palloc, sizeof(Interval)));
  *copy = interval;
  return IntervalPGetDatum(copy);
}

std::string_view text_in(Datum datum) {
  const text* string = call([&] { return DatumGetTextPP(datum); });
  return {VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)};
}

// SQL_ASCII promises nothing about its bytes, and converting would refuse bad ones.
std::string_view in_utf8(std::string_view text) {
  if (GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII) return text;
  const char* converted =
      call(pg_server_to_any, text.data(), static_cast<int>(text.size()), PG_UTF8);
  return converted == text.data() ? text : converted;
}

bool is_identical(Value left, Value right) {
  if (left.is_null || right.is_null) return left.is_null == right.is_null;
  if (left.datum == right.datum) return true;
  const Layout layout = layout_of(left.type);
  return call(datum_image_eq, left.datum, right.datum, layout.by_value, layout.length);
}

Value copy_of(Value value) {
  if (value.is_null) return value;
  const Layout layout = layout_of(value.type);
  value.datum = call(datumCopy, value.datum, layout.by_value, layout.length);
  return value;
}

Value make_array(Oid element_type, const std::vector<Value>& elements) {
  const Layout layout = layout_of(element_type);
  return call([&] {
    auto* datums = static_cast<Datum*>(palloc(sizeof(Datum) * elements.size()));
    auto* nulls = static_cast<bool*>(palloc(sizeof(bool) * elements.size()));
    int count = 0;
    for (const Value element : elements) {
      datums[count] = element.datum;
      nulls[count++] = element.is_null;
    }
    int lower_bound = 1;
    ArrayType* array = construct_md_array(datums, nulls, 1, &count, &lower_bound, element_type,
                                          layout.length, layout.by_value, layout.alignment);
    return Value{get_array_type(element_type), PointerGetDatum(array), false};
  });
}

std::vector<Value> elements_of(Datum array) {
  ArrayType* flat = call([&] { return DatumGetArrayTypeP(array); });
  const Oid type = ARR_ELEMTYPE(flat);
  const Layout layout = layout_of(type);
  Datum* datums = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  call(deconstruct_array, flat, type, layout.length, layout.by_value, layout.alignment, &datums,
       &nulls, &count);

  std::vector<Value> elements;
  elements.reserve(count);
  for (int i = 0; i < count; ++i) elements.push_back({type, datums[i], nulls[i]});
  return elements;
}

std::string to_text(Day day) {
  std::array<char, MAXDATELEN + 1> buffer{};
  return call(JsonEncodeDateTime, buffer.data(), to_value(day).datum, DATEOID, nullptr);
}

}  // namespace late_arrival::pg
