// The ways in which an integer stands for a date.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

// 12 March 2024 is 20240312, the Julian day 2460382, and 1710201600 seconds from 1970 in UTC.
enum class DateEncoding : std::uint8_t { yyyymmdd, julian, epoch_seconds, epoch_millis };

// These names are stored.
inline constexpr std::array<std::string_view, 4> kDateEncodingNames{
    "yyyymmdd", "julian", "epoch_seconds", "epoch_millis"};

constexpr std::string_view name_of(DateEncoding encoding) {
  return kDateEncodingNames.at(static_cast<std::size_t>(encoding));
}

constexpr std::optional<DateEncoding> date_encoding_named(std::string_view name) {
  const auto* found = std::find(kDateEncodingNames.begin(), kDateEncodingNames.end(), name);
  if (found == kDateEncodingNames.end()) return std::nullopt;
  return static_cast<DateEncoding>(found - kDateEncodingNames.begin());
}

// The Julian day and the Unix time of 1 January 2000, from which PostgreSQL counts.
inline constexpr std::int64_t kJulianDayOfOrigin = 2'451'545;
inline constexpr std::int64_t kEpochSecondsOfOrigin = 946'684'800;

struct KeyRange {
  std::int64_t first;
  std::int64_t last;

  [[nodiscard]] constexpr bool contains(std::int64_t key) const {
    return key >= first && key <= last;
  }
};

// The integers that can stand for a date: up to the year 9999, and from the year 1000, or from 1970
// for the epoch encodings.  A row with any other integer is undated.
constexpr KeyRange valid_keys(DateEncoding encoding) {
  constexpr std::array<KeyRange, 4> kRanges{{{kFirstDateKey, kLastDateKey},
                                             {2'086'303, 5'373'484},
                                             {0, 253'402'300'799},
                                             {0, 253'402'300'799'999}}};
  return kRanges.at(static_cast<std::size_t>(encoding));
}

}  // namespace late_arrival::inline core
