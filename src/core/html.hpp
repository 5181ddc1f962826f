// HTML that is safe by construction: only a string literal can supply markup, and every value is
// escaped.  Html{"<td>{}</td>", "a<b"} is <td>a&#60;b</td>.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "core/text.hpp"

namespace late_arrival::inline core {

// Always ASCII, so that it reads the same in whatever encoding it is saved.
class Html {
 public:
  template <typename Value>
  using Rendered = std::string;
  // A string literal with markup, and a "{}" for each value.  The compiler checks it.
  template <typename... Values>
  using Pattern = fmt::format_string<Rendered<Values>...>;

  // A string literal whose braces are not placeholders, such as a style sheet.
  struct Verbatim {
    consteval explicit Verbatim(const char* literal) : text{literal} {}
    const char* text;
  };

  Html() = default;
  explicit Html(Verbatim markup) : markup_{markup.text} {}
  // Fills each "{}" with the next value.  Text, which is UTF-8, is escaped for an element's
  // content or a quoted attribute.
  template <typename... Values>
  explicit Html(Pattern<Values...> pattern, const Values&... values)
      : markup_{fmt::format(pattern, render(values)...)} {}

  template <typename... Values>
  void add(Pattern<Values...> pattern, const Values&... values) {
    markup_ += Html{pattern, values...}.markup_;
  }

  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  static std::string render(const Html& html) { return html.markup_; }
  static std::string render(std::string_view text);
  static std::string render(std::integral auto number) { return std::to_string(number); }
  // A coordinate, to one decimal.
  static std::string render(double number);

  std::string markup_;
};

}  // namespace late_arrival::inline core
