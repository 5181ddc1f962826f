#include "insight/amounts.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "pg/json.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace late_arrival::insight {
namespace {

constexpr int kLongestField = 200;
// Enough for any currency, and for a price times a rate.
constexpr int kMostDecimalsOfSum = 8;
// A column with more decimals than this is probably an unrounded average, so the page rounds it.
constexpr int kMostDecimalsOfOther = 4;

Field field_of(const JsonbValue& member) {
  if (member.type == jbvNumeric) return {pg::digits_of(member.val.numeric), true};
  if (member.type == jbvNull) return {"NULL"};
  const std::string text = member.type == jbvString ? std::string{pg::string_in(member)}
                                                    : pg::json_text(pg::json_of(member));
  const auto size = static_cast<int>(text.size());
  const int kept = pg::call(pg_mbcharcliplen, text.c_str(), size, kLongestField);
  return {utf8(text.substr(0, kept)) + (kept < size ? "..." : "")};
}

}  // namespace

std::string utf8(const std::string& text) { return std::string{pg::in_utf8(text)}; }

Amount Amount::operator+(const Amount& other) const {
  return {pg::digits_of(
      pg::add(pg::parse_number(digits.c_str()), pg::parse_number(other.digits.c_str())))};
}

Amount Amount::operator-(const Amount& other) const {
  return {pg::digits_of(
      pg::subtract(pg::parse_number(digits.c_str()), pg::parse_number(other.digits.c_str())))};
}

double Amount::roughly() const {
  const double number = std::strtod(digits.c_str(), nullptr);
  return std::isnan(number) ? 0 : std::clamp(number, -1e300, 1e300);
}

Fields fields_of(pg::Value json) {
  Fields fields;
  if (json.is_null) return fields;
  if (const auto members = pg::json_members(json)) {
    for (const auto& [name, member] : *members) fields.emplace(utf8(name), field_of(member));
  }
  return fields;
}

void Measures::add(const std::string& name, Kind kind, bool is_float) {
  const bool adds = kind == Kind::additive;
  (adds ? additive_ : others_).push_back(name);
  const int most_decimals = adds ? kMostDecimalsOfSum : kMostDecimalsOfOther;
  styles_.emplace(name, is_float ? -1 : most_decimals);
}

void Measures::allow_for(const Fields& fields) {
  for (const auto& [name, field] : fields) {
    if (field.is_number) allow_for(name, {field.text});
  }
}

void Measures::allow_for(const std::string& name, const Amount& amount) {
  styles_.try_emplace(name, style(name)).first->second.allow_for(amount.digits);
}

bool Measures::is_additive(const std::string& name) const {
  return std::ranges::count(additive_, name) > 0;
}

std::vector<std::string> Measures::in_order(const Fields& fields) const {
  std::vector<std::string> names = additive_;
  names.insert(names.end(), others_.begin(), others_.end());
  std::erase_if(names, [&](const std::string& name) { return !fields.contains(name); });
  for (const auto& [name, field] : fields) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

label::NumberStyle Measures::style(const std::string& name) const {
  const auto known = styles_.find(name);
  return known != styles_.end() ? known->second : label::NumberStyle{kMostDecimalsOfSum};
}

std::string Measures::plain(const std::string& name, const Field& field) const {
  return field.is_number ? style(name).plain(field.text) : field.text;
}

}  // namespace late_arrival::insight
