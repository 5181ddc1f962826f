// Numbers and dates as people read them, whatever the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/calendar.hpp"

namespace late_arrival::inline core::label {

// With at most so many decimals, and no trailing zeros.
std::string decimal(double number, int decimals);
// 1,234,567.89.  A number below 1 keeps three significant digits.
std::string amount(double number);
std::string signed_amount(double number);
// 1.25M
std::string compact(double number);
std::string percent(double share);
// "1 day", "1,200 days"
std::string count(std::int64_t number, std::string_view noun);

std::string date(Day day);
std::string_view month(unsigned number);
// The name of the period that begins on this day.
std::string period(Bucket bucket, Day first);
std::string_view name_of(Bucket bucket);

}  // namespace late_arrival::inline core::label
