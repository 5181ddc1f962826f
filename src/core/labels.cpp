#include "core/labels.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "core/text.hpp"

namespace late_arrival::inline core::label {
namespace {

constexpr int kCents = 2;
// Anything smaller is taken for the noise that is left when floats are subtracted.
constexpr int kMostRoundedDecimals = 6;
constexpr std::size_t kMostWholeDigits = 30;
constexpr std::string_view kDash = "\xE2\x80\x93";  // An en dash, in UTF-8.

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

// A number in decimal notation, of any length.
struct Numeral {
  bool is_negative;
  std::string whole;
  std::string fraction;

  static std::optional<Numeral> read(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    if (is_negative) text.remove_prefix(1);
    if (text.empty() || text.find_first_not_of("0123456789.") != std::string_view::npos)
      return std::nullopt;
    const std::size_t point = std::min(text.find('.'), text.size());
    return Numeral{is_negative, std::string{text.substr(0, point)},
                   std::string{text.substr(std::min(point + 1, text.size()))}};
  }

  [[nodiscard]] int needed_decimals() const {
    return static_cast<int>(fraction.find_last_not_of('0') + 1);
  }
  [[nodiscard]] bool is_zero() const { return whole == "0" && needed_decimals() == 0; }

  // Halves go away from zero, as with SQL's round().
  void round_to(std::size_t decimals) {
    bool carries = fraction.size() > decimals && fraction[decimals] >= '5';
    fraction.resize(decimals, '0');
    for (std::string* part : {&fraction, &whole}) {
      for (auto digit = part->rbegin(); carries && digit != part->rend(); ++digit) {
        carries = *digit == '9';
        *digit = carries ? '0' : static_cast<char>(*digit + 1);
      }
    }
    if (carries) whole.insert(0, "1");
  }

  // To cents, or to three significant digits if it is below 1.
  void round_for_reading() {
    const std::size_t zeros = std::min(fraction.find_first_not_of('0'), fraction.size());
    round_to(whole == "0" ? std::min<std::size_t>(zeros + 3, kMostRoundedDecimals) : kCents);
    round_to(std::max(needed_decimals(), kCents));
  }

  [[nodiscard]] std::string text() const {
    const std::string_view sign = is_negative && !is_zero() ? "-" : "";
    if (whole.size() > kMostWholeDigits)
      return fmt::format("{}{}.{}e+{}", sign, whole[0], whole.substr(1, 2), whole.size() - 1);
    std::string grouped = whole;
    for (auto at = std::ssize(whole) - 3; at > 0; at -= 3) grouped.insert(at, ",");
    return fmt::format("{}{}{}{}", sign, grouped, fraction.empty() ? "" : ".", fraction);
  }
};

}  // namespace

std::string decimal(double number, int decimals) {
  std::string text = digits(number, std::chars_format::fixed, decimals);
  if (text.find('.') != std::string::npos) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text == "-0" ? "0" : text;
}

std::string whole(std::int64_t number) { return NumberStyle{0}.plain(std::to_string(number)); }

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
  return fmt::format("{} {}{}", whole(number), noun, number == 1 ? "" : "s");
}

NumberStyle::NumberStyle(int most_exact_decimals)
    : most_exact_decimals_{most_exact_decimals}, is_rounded_{most_exact_decimals < 0} {}

// Trailing zeros count as decimals unless there are more than the limit: 25.000 asks for three
// decimals, but the 25.0000000000000000 that a division gives asks for two.
void NumberStyle::allow_for(std::string_view number) {
  const std::optional<Numeral> numeral = Numeral::read(number);
  if (!numeral) return;
  const int needed = numeral->needed_decimals();
  const int given = static_cast<int>(numeral->fraction.size());
  is_rounded_ = is_rounded_ || needed > most_exact_decimals_;
  decimals_ = std::max({decimals_, needed, given <= most_exact_decimals_ ? given : kCents});
}

std::string NumberStyle::plain(std::string_view number) const {
  std::optional<Numeral> numeral = Numeral::read(number);
  if (!numeral) return std::string{number};
  if (is_rounded_) {
    numeral->round_for_reading();
  } else {
    numeral->round_to(std::max(decimals_, numeral->needed_decimals()));
  }
  return numeral->text();
}

std::string NumberStyle::change(std::string_view number) const {
  const std::optional<Numeral> numeral = Numeral::read(number);
  const bool is_rise = numeral && !numeral->is_negative && !shows_as_zero(number);
  return fmt::format("{}{}", is_rise ? "+" : "", plain(number));
}

bool NumberStyle::shows_as_zero(std::string_view number) const {
  return plain(number).find_first_not_of("0.") == std::string::npos;
}

std::string date(Day day) {
  if (!is_finite(day)) return day == kOpenStart ? "-infinity" : "infinity";
  return fmt::format("{} {}", day_and_month(day), period(Bucket::year, day));
}

std::string day_and_month(Day day) {
  const CivilDate civil = to_civil(day);
  return fmt::format("{} {}", civil.day, month(civil.month));
}

std::optional<Bucket> bucket_of(DayRange range) {
  for (const Bucket bucket : {Bucket::month, Bucket::quarter, Bucket::year}) {
    if (range == DayRange{first_of(bucket, range.first), last_of(bucket, range.first)})
      return bucket;
  }
  return std::nullopt;
}

std::string days(DayRange range) {
  const auto [first, last] = range;
  if (first == last) return date(first);
  if (range == kAllDays) return "all dates";
  if (!is_finite(first)) return "through " + date(last);
  if (!is_finite(last)) return "from " + date(first);

  if (const std::optional<Bucket> bucket = bucket_of(range)) return period(*bucket, first);
  const bool is_in_one_year = last <= last_of(Bucket::year, first);
  if (first == first_of(Bucket::month, first) && last == last_of(Bucket::month, last)) {
    return fmt::format("{}{}{}",
                       is_in_one_year ? month(to_civil(first).month) : period(Bucket::month, first),
                       kDash, period(Bucket::month, last));
  }
  return fmt::format("{}{}{}", is_in_one_year ? day_and_month(first) : date(first), kDash,
                     date(last));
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
