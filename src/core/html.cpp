#include "core/html.hpp"

#include <bit>
#include <cstdint>

#include "core/labels.hpp"

namespace late_arrival::inline core {
namespace {

constexpr std::uint32_t kReplacement = 0xFFFD;

// Removes the first UTF-8 character of the text, and gives its code point.  If the text begins with
// an invalid byte, it removes that byte and gives the replacement character.
std::uint32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  const int length = std::countl_one(lead);
  if (length == 0) return lead;
  if (length == 1 || length > 4 || std::ssize(text) < length - 1) return kReplacement;

  std::uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(0, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if (std::countl_one(byte) != 1) return kReplacement;
    code = code << 6 | (byte & 0x3FU);
  }
  text.remove_prefix(length - 1);
  return code;
}

}  // namespace

std::string Html::render(std::string_view text) {
  constexpr std::string_view kSpecial = "<>&\"'";
  std::string escaped;
  while (!text.empty()) {
    const std::uint32_t code = take_character(text);
    const auto ascii = static_cast<char>(code);
    if (code >= ' ' && code <= '~' && kSpecial.find(ascii) == std::string_view::npos) {
      escaped += ascii;
    } else {
      escaped += fmt::format("&#{};", code);
    }
  }
  return escaped;
}

std::string Html::render(double number) { return label::decimal(number, 1); }

}  // namespace late_arrival::inline core
