#include "pg/flat_json.hpp"

#include <algorithm>
#include <span>

namespace late_arrival::pg {

std::optional<FlatObject> FlatObject::of(Value json) {
  if (json.is_null) return std::nullopt;
  const Jsonb* whole = call([&] { return DatumGetJsonbP(json.datum); });
  if (!JB_ROOT_IS_OBJECT(whole)) return std::nullopt;
  const FlatObject object{&whole->root};
  const std::span values{&whole->root.children[object.count_], object.count_};
  if (std::ranges::any_of(values, [](JEntry entry) { return JBE_ISCONTAINER(entry); }))
    return std::nullopt;
  return object;
}

JsonbValue FlatObject::value_at(uint32 entry, uint32& offset) const {
  const JEntry header = object_->children[entry];
  char* data =
      const_cast<char*>(reinterpret_cast<const char*>(&object_->children[std::size_t{2} * count_]));
  const uint32 start = offset;
  JBE_ADVANCE_OFFSET(offset, header);
  JsonbValue value{};
  if (JBE_ISSTRING(header)) {
    value.type = jbvString;
    value.val.string.val = data + start;
    value.val.string.len = static_cast<int>(offset - start);
  } else if (JBE_ISNUMERIC(header)) {
    value.type = jbvNumeric;
    value.val.numeric = reinterpret_cast<Numeric>(data + INTALIGN(start));
  } else if (JBE_ISBOOL(header)) {
    value.type = jbvBool;
    value.val.boolean = JBE_ISBOOL_TRUE(header);
  } else {
    value.type = jbvNull;
  }
  return value;
}

bool FlatObject::print(std::string& text) const {
  const std::size_t start = text.size();
  bool is_plain = true;
  const auto add_string = [&](std::string_view string) {
    is_plain = is_plain && std::ranges::none_of(string, [](unsigned char it) {
                 return it < ' ' || it == '"' || it == '\\';
               });
    text.push_back('"');
    text.append(string).push_back('"');
  };
  text.push_back('{');
  for_each([&](std::string_view key, const JsonbValue& value) {
    if (text.size() > start + 1) text.append(", ");
    add_string(key);
    text.append(": ");
    if (value.type == jbvString) {
      add_string(string_in(value));
    } else if (value.type == jbvNumeric) {
      text.append(digits_of(value.val.numeric));
    } else {
      text.append(value.type == jbvNull ? "null" : value.val.boolean ? "true" : "false");
    }
  });
  text.push_back('}');
  if (!is_plain) text.resize(start);
  return is_plain;
}

}  // namespace late_arrival::pg
