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
  [[nodiscard]] bool is_number() const { return pg::is_number(form_); }

  [[nodiscard]] JsonbValue encode(Value value, TimeZone& zone) const;
  // The value as a string, which jsonb can hold even where json has "\u0000".
  [[nodiscard]] JsonbValue encode_as_text(Value value) const;
  // For a type that is_number().  NULL counts as 0.
  [[nodiscard]] Numeric to_numeric(Value value) const;

 private:
  Oid type_;
  Form form_;
};

// NaN and the infinities become strings.
JsonbValue json_number(Numeric number);
// A jsonb value as a member of another, and the reverse.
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
// The members of a jsonb object, or nothing if it is not one.
std::optional<std::vector<std::pair<std::string, JsonbValue>>> json_members(Value json);

// Orders jsonb values as SQL does, so that 7 and 7.0 are one key.
struct JsonLess {
  bool operator()(Value left, Value right) const;
};

inline constexpr Value kNullJson{JSONBOID};

}  // namespace late_arrival::pg
