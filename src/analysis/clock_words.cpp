#include "analysis/clock_words.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "pg/error.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace late_arrival::analysis {
namespace {

constexpr std::array<std::string_view, 4> kClockWords{"now", "today", "tomorrow", "yesterday"};
constexpr std::array<Oid, 5> kTypesWithClockWords{DATEOID, TIMEOID, TIMETZOID, TIMESTAMPOID,
                                                  TIMESTAMPTZOID};

std::optional<std::string> clock_word_in_date(const std::string& text) {
  std::string word;
  for (const char character : text + ' ') {
    const auto letter = static_cast<char>(pg_ascii_tolower(character));
    if (letter >= 'a' && letter <= 'z') {
      word += letter;
      continue;
    }
    if (std::ranges::count(kClockWords, word) > 0) return word;
    word.clear();
  }
  return std::nullopt;
}

// Arrays, ranges and rows all list their parts between brackets, with commas between them, and
// protect special characters with double quotes or a backslash.  This returns the parts without
// that protection.  If there are several lists, as in a multirange, it returns the parts of all.
std::vector<std::string> parts_of_literal(std::string_view text, std::string_view openers,
                                          std::string_view closers) {
  std::vector<std::string> parts;
  bool is_in_list = false;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    const bool has_next = i + 1 < text.size();
    if (!is_in_list) {
      is_in_list = openers.find(character) != std::string_view::npos;
      if (is_in_list) parts.emplace_back();
    } else if (has_next &&
               (character == '\\' || (is_quoted && character == '"' && text[i + 1] == '"'))) {
      parts.back() += text[++i];
    } else if (character == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && character == ',') {
      parts.emplace_back();
    } else if (!is_quoted && closers.find(character) != std::string_view::npos) {
      is_in_list = false;
    } else {
      parts.back() += character;
    }
  }
  return parts;
}

std::optional<std::string> clock_word_among(const std::vector<std::string>& parts, Oid type) {
  for (const std::string& part : parts) {
    if (std::optional<std::string> word = clock_word_in(part, type)) return word;
  }
  return std::nullopt;
}

std::optional<std::string> clock_word_in_row(const std::string& text, Oid type) {
  const std::vector<std::string> fields = parts_of_literal(text, "(", ")");
  TupleDesc columns = pg::call(lookup_rowtype_tupdesc_copy, type, -1);
  auto field = fields.begin();
  for (int i = 0; i < columns->natts && field != fields.end(); ++i) {
    const FormData_pg_attribute* column = TupleDescAttr(columns, i);
    if (column->attisdropped) continue;
    if (std::optional<std::string> word = clock_word_in(*field++, column->atttypid)) return word;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> clock_word_in(const std::string& text, Oid type) {
  pg::call(check_stack_depth);
  type = pg::call(getBaseType, type);
  if (std::ranges::count(kTypesWithClockWords, type) > 0) return clock_word_in_date(text);
  if (const Oid element = pg::call(get_element_type, type); OidIsValid(element))
    return clock_word_among(parts_of_literal(text, "{", "}"), element);
  if (pg::call(get_typtype, type) == TYPTYPE_COMPOSITE) return clock_word_in_row(text, type);

  const Oid range =
      pg::call(type_is_multirange, type) ? pg::call(get_multirange_range, type) : type;
  if (const Oid bound = pg::call(get_range_subtype, range); OidIsValid(bound))
    return clock_word_among(parts_of_literal(text, "[(", "])"), bound);
  return std::nullopt;
}

}  // namespace late_arrival::analysis
