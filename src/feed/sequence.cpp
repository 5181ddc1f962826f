#include "feed/sequence.hpp"

#include <algorithm>

extern "C" {
#include "parser/parse_coerce.h"
}

namespace late_arrival::feed {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_letter_or_digit(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

// What follows a full stop is a fraction, where the length says nothing: .25 comes before .5.
std::string with_lengths(std::string_view text) {
  constexpr std::ptrdiff_t kLongest = 9999;
  std::string result;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* end = std::find_if_not(at, text.end(), is_letter_or_digit);
    if (end != at && !result.ends_with('.'))
      result += fmt::format("{:04}", std::min(end - at, kLongest));
    if (end == at) ++end;
    result.append(at, end);
    at = end;
  }
  return result;
}

}  // namespace

std::optional<std::string> position_text(const char* alias, const pg::Column& column) {
  const std::string value = fmt::format("{}.{}", alias, pg::quoted(column.name));
  switch (const Oid type = pg::call(getBaseType, column.type)) {
    case NUMERICOID:
      return fmt::format("trim_scale({})::text", value);
    // A direct cast would round to 15 digits, and the text may have an exponent.
    case FLOAT4OID:
    case FLOAT8OID:
      return fmt::format("{}::text::numeric::text", value);
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
      return fmt::format("trim_scale(extract(epoch FROM {}))::text", value);
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case OIDOID:
    case XID8OID:
    case PG_LSNOID:
    case UUIDOID:
    case BYTEAOID:
      return value + "::text";
    default:
      if (pg::call(TypeCategory, type) != TYPCATEGORY_STRING) return std::nullopt;
      return value + "::text";
  }
}

std::string sortable_position(std::string_view text) {
  if (!text.starts_with('-')) return with_lengths(text);
  // Negative numbers run the other way, and -1 must come after -1.5 although it is shorter.
  std::string size = with_lengths(text.substr(1));
  for (char& letter : size) {
    if (is_digit(letter)) letter = static_cast<char>('9' - letter + '0');
  }
  return fmt::format("-{}~", size);
}

}  // namespace late_arrival::feed
