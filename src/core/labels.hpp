// Formats numbers and dates for the report and for messages, in English whatever the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/date_set.hpp"

namespace late_arrival::inline core::label {

// With at most so many decimals, and no trailing zeros.
std::string decimal(double number, int decimals);
// 1,234,567
std::string whole(std::int64_t number);
// 1.25M
std::string compact(double number);
std::string percent(double share);
// "1 day", "1,200 days"
std::string count(std::int64_t number, std::string_view noun);

// How the numbers of one column are written.  It takes them as the server prints a numeric, so that
// no digit is lost to a double.
//
// Amounts keep every digit, and all get the same number of decimals: 70 and 1234.50 become 70.00
// and 1,234.50.  If some number has more decimals than the limit, the column is taken to come from
// a division or a float, and is rounded: 33.3333333333333333 becomes 33.33, and 0.0012345 becomes
// 0.00123.
class NumberStyle {
 public:
  // With a negative limit, every number is rounded.
  explicit NumberStyle(int most_exact_decimals);

  // Call it for all the column's numbers before writing any.
  void allow_for(std::string_view number);
  [[nodiscard]] bool has_decimals() const { return is_rounded_ || decimals_ > 0; }

  // Text that is not a number, such as NaN, stays as it is.
  [[nodiscard]] std::string plain(std::string_view number) const;
  // With a plus sign if it is above zero.
  [[nodiscard]] std::string change(std::string_view number) const;
  [[nodiscard]] bool shows_as_zero(std::string_view number) const;

 private:
  int most_exact_decimals_;
  int decimals_ = 0;
  bool is_rounded_;
};

// 12 Mar 2024
std::string date(Day day);
// 12 Mar
std::string day_and_month(Day day);
// Month, quarter or year, if the range is exactly one of those.
std::optional<Bucket> bucket_of(DayRange range);
// The shortest name of some days: "Mar 2024", "Q1 2024", or two dates with a dash between them.
// A range with an open end is "from" or "through" its other one.
std::string days(DayRange range);
std::string_view month(unsigned number);
// The name of the period that begins on this day.
std::string period(Bucket bucket, Day first);
std::string_view name_of(Bucket bucket);

}  // namespace late_arrival::inline core::label
