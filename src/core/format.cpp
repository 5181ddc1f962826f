#include "core/format.hpp"

#include <stdexcept>

namespace late_arrival::detail {

std::string substitute(std::string_view pattern, std::initializer_list<std::string> values) {
  std::string text;
  for (const std::string& value : values) {
    const std::size_t slot = pattern.find("{}");
    if (slot == std::string_view::npos) throw std::invalid_argument{"more values than slots"};
    text.append(pattern.substr(0, slot)).append(value);
    pattern.remove_prefix(slot + 2);
  }
  return text.append(pattern);
}

}  // namespace late_arrival::detail
