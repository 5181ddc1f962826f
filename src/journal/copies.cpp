#include "journal/copies.hpp"

#include <algorithm>
#include <charconv>

namespace late_arrival::journal {
namespace {

// Takes a number off the front of the text, with the character after it.
std::pair<std::int64_t, char> take_number(std::string_view& text) {
  std::int64_t number = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), number).ptr - text.begin());
  return {number, text.empty() ? ',' : pg::take(text, 1).front()};
}

}  // namespace

void CopyFormat::add(AttrNumber number, Oid type, int position, bool is_marks_day) {
  columns_ += fmt::format("{}{}{}{}/{}", positions_.empty() ? "" : ",", number,
                          is_marks_day ? '=' : '/', pg::call(get_typlen, type), type);
  positions_.push_back(position);
  rows_.add(type, position);
  if (is_marks_day) day_position_ = position;
}

std::optional<CopyReader> CopyReader::of(std::string_view columns,
                                         const std::vector<pg::TableColumn>& wanted) {
  if (take_number(columns).first != 1) return std::nullopt;
  CopyReader reader;
  std::size_t found = 0;
  while (!columns.empty()) {
    const auto [number, separator] = take_number(columns);
    const auto length = static_cast<int>(take_number(columns).first);
    const std::int64_t type = take_number(columns).first;
    const auto column = std::ranges::find(wanted, number, &pg::TableColumn::number);
    if (column == wanted.end() || column->type != type) {
      reader.rows_.add_unwanted(length);
      continue;
    }
    reader.rows_.add(column->type, column->number - 1);
    if (separator == '=') reader.day_position_ = column->number - 1;
    ++found;
  }
  return found == wanted.size() ? std::optional{std::move(reader)} : std::nullopt;
}

CopyTag CopyReader::unpack(const Mark& mark, std::string_view& changes,
                           std::span<pg::Value> row) const {
  const CopyTag tag{rows_.unpack(changes, row)};
  if (day_position_ && mark.days) row[*day_position_] = pg::to_value(mark.days->first);
  return tag;
}

}  // namespace late_arrival::journal
