// Rows as jsonb objects.
//
// Values look as to_jsonb() shows them, except that a type's own cast to json is never called:
// its text form is what jsonb_populate_record() can read back.
#pragma once

#include <cstdint>
#include <string_view>

#include "pg/form.hpp"
#include "pg/numeric.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "utils/jsonb.h"
}

namespace late_arrival::pg {

class JsonEncoder {
 public:
  explicit JsonEncoder(Oid type);

  [[nodiscard]] Form form() const { return form_; }
  // Money counts as a number, although it is encoded as text, such as "$5.00".
  [[nodiscard]] bool is_number() const { return pg::is_number(form_) || is_money(); }
  [[nodiscard]] bool is_money() const { return type_ == MONEYOID; }

  [[nodiscard]] JsonbValue encode(Value value, TimeZone& zone) const;
  // The value's text form, as a JSON string.  This works even for a json value that contains
  // "\u0000", which cannot be converted to jsonb.
  [[nodiscard]] JsonbValue encode_as_text(Value value) const;
  // For a type that is_number(): converts a value, or the result of encode().  NULL counts as 0.
  [[nodiscard]] Numeric to_numeric(Value value) const;
  [[nodiscard]] Numeric to_numeric(JsonbValue encoded) const;

 private:
  Oid type_;
  Form form_;
};

// A JSON string.  It points into `text`, and does not copy it.
JsonbValue json_string(std::string_view text);
// The reverse.
inline std::string_view string_in(const JsonbValue& string) {
  return {string.val.string.val, static_cast<std::size_t>(string.val.string.len)};
}
// NaN and the infinities become strings.
JsonbValue json_number(Numeric number);
// Converts a jsonb Datum to a value that can go into an object, and back.
JsonbValue json_member(Value json);
Value json_of(JsonbValue member);

class JsonObject {
 public:
  JsonObject();
  // The key must stay valid until finish().
  void add(std::string_view key, JsonbValue value);
  Value finish();

 private:
  JsonbParseState* state_ = nullptr;
};

std::string json_text(Value json);
using JsonMembers = std::vector<std::pair<std::string, JsonbValue>>;
// The members of a jsonb object, or nothing if it is not one.
std::optional<JsonMembers> json_members(Value json);
// Like json_members(), but gives no members for NULL or for anything that is not an object.
JsonMembers members_of(Value json);
Value object_of(const JsonMembers& members);
// An object of values of built-in types.  It leaves out those that are NULL.
Value json_object(std::initializer_list<std::pair<const char*, Value>> members);

// A copy of the object, which may be NULL, with one more member of a built-in type.
Value with_member(Value json, const char* name, Value value);

// JSON's null if the object is NULL, or has no such member.
JsonbValue member_of(Value json, std::string_view name);
// As jsonb compares them.
bool json_equal(JsonbValue left, JsonbValue right);
// The reverse of json_number().  Null counts as 0.
Numeric number_in(JsonbValue member);

// Adds up objects of numbers, key by key.
class JsonSum {
 public:
  void add(Value json, int sign = 1);
  [[nodiscard]] Value total() const;

 private:
  // Each sum is a copy of a Numeric's bytes, so that it outlasts the caller's memory context.
  std::vector<std::pair<std::string, std::vector<char>>> sums_;
};

// Orders jsonb values as SQL does, so that 7 and 7.0 are one key.
struct JsonLess {
  bool operator()(Value left, Value right) const;
};

inline constexpr Value kNullJson{JSONBOID};

}  // namespace late_arrival::pg
