// Sorts PostgreSQL's types into "forms", which decide how a value is packed or written as JSON.
// Each common built-in type has a "plain" form, which we convert ourselves.  All other types are
// `nested` or `other`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "pg/postgres.hpp"

namespace late_arrival::pg {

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
  // JSON, arrays and rows.
  nested,
  other
};

// Converting a plain value cannot fail, reads no setting and runs no user's code.
constexpr bool is_plain(Form form) { return form <= Form::text; }
constexpr bool is_number(Form form) { return form <= Form::float8; }

constexpr bool is_integer(Oid type) {
  return type == INT2OID || type == INT4OID || type == INT8OID;
}

// Looks through domains.
Form form_of(Oid type);
// The type of an unpacked value: the form's own type if the form is plain, and otherwise jsonb.
Oid type_with(Form form);

// These names are stored.
std::string_view name_of(Form form);
std::optional<Form> form_named(std::string_view name);

}  // namespace late_arrival::pg
