// Conversions between C++ values and Datums.  std::optional stands for NULL.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/calendar.hpp"
#include "pg/error.hpp"

namespace late_arrival::pg {

// A timestamptz.
enum class Instant : std::int64_t {};

inline Instant clock_now() { return Instant{GetCurrentTimestamp()}; }

// A value of any type, which C++ passes along without looking inside.
struct Value {
  Oid type = InvalidOid;
  Datum datum = 0;
  bool is_null = true;
};

template <typename T>
struct Codec;

template <typename T, Oid Type>
struct ByValue {
  static constexpr Oid kType = Type;
  static Datum encode(T value) { return static_cast<Datum>(value); }
  static T decode(Datum datum) { return static_cast<T>(datum); }
};
static_assert(sizeof(Datum) == sizeof(std::int64_t), "late_arrival needs a 64-bit server");

template <>
struct Codec<bool> : ByValue<bool, BOOLOID> {};
template <>
struct Codec<std::int32_t> : ByValue<std::int32_t, INT4OID> {};
template <>
struct Codec<std::int64_t> : ByValue<std::int64_t, INT8OID> {};
template <>
struct Codec<Oid> : ByValue<Oid, OIDOID> {};

// Ids, days and instants travel as their underlying integers.
template <typename T>
requires std::is_enum_v<T>
struct Codec<T> {
  using Integer = std::underlying_type_t<T>;
  static constexpr Oid kType = std::is_same_v<T, Day>       ? DATEOID
                               : std::is_same_v<T, Instant> ? TIMESTAMPTZOID
                                                            : Codec<Integer>::kType;
  static Datum encode(T value) { return Codec<Integer>::encode(static_cast<Integer>(value)); }
  static T decode(Datum datum) { return T{Codec<Integer>::decode(datum)}; }
};

template <>
struct Codec<std::string> {
  static constexpr Oid kType = TEXTOID;
  static Datum encode(std::string_view text);
  static std::string decode(Datum datum);
};
template <>
struct Codec<std::string_view> : Codec<std::string> {};
template <std::size_t Size>
struct Codec<char[Size]> : Codec<std::string> {};  // NOLINT(*-avoid-c-arrays): string literals

template <>
struct Codec<double> {
  static constexpr Oid kType = FLOAT8OID;
  static Datum encode(double value) { return Float8GetDatum(value); }
  static double decode(Datum datum) { return DatumGetFloat8(datum); }
};

template <>
struct Codec<Interval> {
  static constexpr Oid kType = INTERVALOID;
  static Datum encode(const Interval& interval);
  static Interval decode(Datum datum) { return *DatumGetIntervalP(datum); }
};

// The characters of a text value, in place if it is not toasted.
std::string_view text_in(Datum datum);
// Converts from the database's encoding.  If no conversion is needed, the result points into
// `text`.
std::string_view in_utf8(std::string_view text);

// Whether two values of one type have the same bytes, or are both NULL.  1.0 and 1.00 differ.
bool is_identical(Value left, Value right);
// A copy in the current memory context.
Value copy_of(Value value);

Value make_array(Oid element_type, const std::vector<Value>& elements);
std::vector<Value> elements_of(Datum array);

inline Value to_value(Value value) { return value; }

template <typename T>
Value to_value(const T& value) {
  return {Codec<T>::kType, Codec<T>::encode(value), false};
}

template <typename T>
Value to_value(const std::vector<T>& items);

template <typename T>
Value to_value(const std::optional<T>& value) {
  if (!value) return {to_value(T{}).type};
  return to_value(*value);
}

template <typename T>
Value to_value(const std::vector<T>& items) {
  std::vector<Value> elements;
  elements.reserve(items.size());
  for (const T& item : items) elements.push_back(to_value(item));
  return make_array(to_value(T{}).type, elements);
}

namespace detail {

template <typename T>
struct Reader {
  static T read(Value value) {
    if (value.is_null) throw Error{ERRCODE_NULL_VALUE_NOT_ALLOWED, "unexpected null value"};
    return Codec<T>::decode(value.datum);
  }
};

template <>
struct Reader<Value> {
  static Value read(Value value) { return value; }
};

template <typename T>
struct Reader<std::optional<T>> {
  static std::optional<T> read(Value value) {
    if (value.is_null) return std::nullopt;
    return Reader<T>::read(value);
  }
};

template <typename T>
struct Reader<std::vector<T>> {
  static std::vector<T> read(Value value) {
    std::vector<T> items;
    if (value.is_null) return items;
    for (const Value element : elements_of(value.datum)) items.push_back(Reader<T>::read(element));
    return items;
  }
};

}  // namespace detail

template <typename T>
T from_value(Value value) {
  return detail::Reader<T>::read(value);
}

// In ISO form, whatever DateStyle says.
std::string to_text(Day day);

}  // namespace late_arrival::pg
