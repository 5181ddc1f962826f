// Dates that come as text, where 03/04/2024 may be in March or in April.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feed/mapping.hpp"

namespace late_arrival::feed {

// "MDY" or "DMY", in capitals.  Fails on anything else.
std::optional<std::string> date_order_named(const std::optional<std::string>& argument);

// Dates are read in that order until the pg::SettingScope ends.
void set_date_order(const std::optional<std::string>& order);

// Looks for a date that could be read both ways, unless the user has said which way is meant.
class TextDates {
 public:
  TextDates(const Mapping& mapping, const std::optional<std::string>& order);

  // An expression over "s", whose value for each row goes to inspect().
  [[nodiscard]] std::string sql() const;
  void inspect(pg::Value texts);
  // Warns about the first ambiguous date that inspect() found, if any.
  void warn() const;

 private:
  struct DateColumn {
    std::string name;
    // Whether a value is an array or a range, and so holds several dates.
    bool has_parts;
  };
  struct Doubt {
    std::string column;
    std::string text;
    Day month_first;
    Day day_first;
  };

  void inspect(const DateColumn& column, std::string_view text);

  std::string origin_;
  std::vector<DateColumn> columns_;
  std::optional<Doubt> doubt_;
};

}  // namespace late_arrival::feed
