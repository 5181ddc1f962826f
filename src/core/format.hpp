// Text with "{}" placeholders, for compilers that lack std::format.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace late_arrival {

namespace detail {

std::string substitute(std::string_view pattern, std::initializer_list<std::string> values);

inline std::string to_text(std::string_view text) { return std::string{text}; }
std::string to_text(std::integral auto number) { return std::to_string(number); }

}  // namespace detail

// Replaces each "{}" of the pattern with the next value.  Braces inside a value stay as they are.
template <typename... Values>
std::string fmt(std::string_view pattern, const Values&... values) {
  return detail::substitute(pattern, {detail::to_text(values)...});
}

template <typename Range, typename Render>
std::string join(const Range& items, std::string_view separator, Render render) {
  std::string text;
  std::string_view lead;
  for (const auto& item : items) {
    text.append(lead).append(render(item));
    lead = separator;
  }
  return text;
}

template <typename Range>
std::string join(const Range& items, std::string_view separator) {
  return join(items, separator, [](std::string_view item) { return item; });
}

}  // namespace late_arrival
