#include "journal/copies.hpp"

#include <algorithm>
#include <charconv>

namespace late_arrival::journal {
namespace {

// Takes a number and the character after it off the front of the text.
int take_number(std::string_view& text) {
  int number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  text.remove_prefix(std::min<std::size_t>(end - text.begin() + 1, text.size()));
  return number;
}

}  // namespace

void CopyFormat::add(AttrNumber number, Oid type, int position) {
  columns_ +=
      fmt::format("{}{}/{}", positions_.empty() ? "" : ",", number, pg::call(get_typlen, type));
  positions_.push_back(position);
  rows_.add(type, position);
}

std::optional<pg::RowFormat> format_for_reading(std::string_view columns,
                                                const std::vector<pg::TableColumn>& wanted) {
  if (take_number(columns) != 1) return std::nullopt;
  pg::RowFormat format;
  std::size_t found = 0;
  while (!columns.empty()) {
    const auto column = std::ranges::find(wanted, take_number(columns), &pg::TableColumn::number);
    const int length = take_number(columns);
    if (column != wanted.end() && pg::call(get_typlen, column->type) == length) {
      format.add(column->type, column->number - 1);
      ++found;
    } else {
      format.add_unwanted(length);
    }
  }
  return found == wanted.size() ? std::optional{std::move(format)} : std::nullopt;
}

}  // namespace late_arrival::journal
