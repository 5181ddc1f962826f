#include "pg/form.hpp"

#include <algorithm>
#include <array>

#include "pg/error.hpp"

namespace late_arrival::pg {
namespace {

struct FormEntry {
  std::string_view name;
  Oid type;
};

// In the order of the enum.
constexpr std::array<FormEntry, 14> kForms{{
    {"int2", INT2OID},
    {"int4", INT4OID},
    {"int8", INT8OID},
    {"numeric", NUMERICOID},
    {"float4", FLOAT4OID},
    {"float8", FLOAT8OID},
    {"bool", BOOLOID},
    {"date", DATEOID},
    {"timestamp", TIMESTAMPOID},
    {"timestamptz", TIMESTAMPTZOID},
    {"uuid", UUIDOID},
    {"text", TEXTOID},
    {"nested", JSONBOID},
    {"other", JSONBOID},
}};

std::optional<Form> form_at(const FormEntry* entry) {
  if (entry == kForms.end()) return std::nullopt;
  return static_cast<Form>(entry - kForms.begin());
}

}  // namespace

Form form_of(Oid type) {
  const Oid base = call(getBaseType, type);
  if (base == VARCHAROID || base == BPCHAROID) return Form::text;
  if (const auto form = form_at(std::ranges::find(kForms, base, &FormEntry::type))) return *form;
  const bool is_nested =
      base == JSONOID || call([&] { return type_is_array(base) || type_is_rowtype(base); });
  return is_nested ? Form::nested : Form::other;
}

Oid type_with(Form form) { return kForms.at(static_cast<std::size_t>(form)).type; }

std::string_view name_of(Form form) { return kForms.at(static_cast<std::size_t>(form)).name; }

std::optional<Form> form_named(std::string_view name) {
  return form_at(std::ranges::find(kForms, name, &FormEntry::name));
}

}  // namespace late_arrival::pg
