// Rows as jsonb objects.
//
// Values look as to_jsonb() shows them, except that a type's own cast to json is never called:
// its text form is what jsonb_populate_record() can read back.
#pragma once

#include <cstdint>
#include <string_view>

#include "pg/time_zone.hpp"

extern "C" {
#include "utils/jsonb.h"
}

namespace late_arrival::pg {

class JsonEncoder {
 public:
  explicit JsonEncoder(Oid type);

  // Whether encoding cannot fail and reads no setting.
  [[nodiscard]] bool is_plain() const { return form_ <= Form::text; }
  [[nodiscard]] bool is_number() const { return form_ <= Form::float8; }

  [[nodiscard]] JsonbValue encode(Value value, TimeZone& zone) const;
  // The value as a string, which jsonb can hold even where json has "\u0000".
  [[nodiscard]] JsonbValue encode_as_text(Value value) const;
  // For a type that is_number().  NULL counts as 0.
  [[nodiscard]] Numeric to_numeric(Value value) const;

 private:
  enum class Form : std::uint8_t {
    int2,
    int4,
    int8,
    numeric,
    float4,
    float8,
    boolean,
    date,
    timestamp,
    timestamptz,
    uuid,
    text,
    nested,
    other
  };
  static Form form_of(Oid base_type);

  Oid type_;
  Form form_;
};

// NaN and the infinities become strings.
JsonbValue json_number(Numeric number);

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

Numeric add(Numeric left, Numeric right);
Numeric subtract(Numeric left, Numeric right);

inline constexpr Value kNullJson{JSONBOID};

}  // namespace late_arrival::pg
