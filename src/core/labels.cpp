#include "core/labels.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "core/text.hpp"

namespace late_arrival::inline core::label {
namespace {

// From here on, a double no longer has every digit.
constexpr double kHuge = 1e15;

std::string digits(double number, std::chars_format format, int precision) {
  std::array<char, 400> buffer{};
  return {
      buffer.data(),
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format, precision).ptr};
}

std::string significant(double number) {
  return number == 0 ? "0" : digits(number, std::chars_format::general, 3);
}

std::string padded(std::int64_t number, std::size_t width) {
  const std::string text = std::to_string(number);
  return std::string(width - std::min(width, text.size()), '0') + text;
}

std::string year(const CivilDate& date) {
  return date.year > 0 ? padded(date.year, 4) : padded(1 - date.year, 4);
}

std::string_view era(const CivilDate& date) { return date.year > 0 ? "" : " BC"; }

}  // namespace

std::string decimal(double number, int decimals) {
  std::string text = digits(number, std::chars_format::fixed, decimals);
  if (text.find('.') != std::string::npos) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text == "-0" ? "0" : text;
}

std::string amount(double number) {
  if (const double size = std::abs(number); size < 1 || size >= kHuge) return significant(number);
  std::string text = digits(std::abs(number), std::chars_format::fixed, 2);
  for (auto at = std::ssize(text) - 6; at > 0; at -= 3) text.insert(at, ",");
  if (text.ends_with(".00")) text.resize(text.size() - 3);
  return number < 0 ? "-" + text : text;
}

std::string signed_amount(double number) {
  return fmt::format("{}{}", number > 0 ? "+" : "", amount(number));
}

std::string compact(double number) {
  double scaled = number;
  for (const std::string_view suffix : {"", "k", "M", "B", "T"}) {
    if (std::abs(scaled) < 999.5) return significant(scaled).append(suffix);
    scaled /= 1000;
  }
  return significant(number);
}

std::string percent(double share) {
  const double points = share * 100;
  return (points < 1 ? significant(points) : decimal(points, 1)) + '%';
}

std::string count(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", amount(static_cast<double>(number)), noun, number == 1 ? "" : "s");
}

std::string date(Day day) {
  if (!is_finite(day)) return day == kOpenStart ? "-infinity" : "infinity";
  const CivilDate civil = to_civil(day);
  return fmt::format("{}-{}-{}{}", year(civil), padded(civil.month, 2), padded(civil.day, 2),
                     era(civil));
}

std::string_view month(unsigned number) {
  return std::string_view{"JanFebMarAprMayJunJulAugSepOctNovDec"}.substr((number - 1) * 3UL, 3);
}

std::string period(Bucket bucket, Day first) {
  if (bucket <= Bucket::week) return date(first);
  const CivilDate civil = to_civil(first);
  std::string whole_year = year(civil).append(era(civil));
  if (bucket == Bucket::month) return fmt::format("{} {}", month(civil.month), whole_year);
  if (bucket == Bucket::quarter) return fmt::format("Q{} {}", (civil.month + 2) / 3, whole_year);
  return whole_year;
}

std::string_view name_of(Bucket bucket) {
  constexpr std::array<std::string_view, 5> kNames{"day", "week", "month", "quarter", "year"};
  return kNames.at(static_cast<std::size_t>(bucket));
}

}  // namespace late_arrival::inline core::label
