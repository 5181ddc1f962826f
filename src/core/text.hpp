// Building text: fmt::format, whose patterns the compiler checks, and join().
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace late_arrival::inline core {

// join(columns, ", ", quoted) gives the quoted columns with commas between them.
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

}  // namespace late_arrival::inline core
