#include "audit/row_bag.hpp"

#include <algorithm>

#include "pg/query.hpp"
#include "pg/row_format.hpp"

extern "C" {
#include "utils/datetime.h"
}

namespace late_arrival::audit {
namespace {

enum BagColumn { kMeaning, kRank, kSign, kDate, kRefreshedAt, kImage };

// Whether the text has digits where the pattern has 9s, and its other characters elsewhere.
bool fits_pattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text.substr(0, pattern.size()), pattern, [](char is, char wanted) {
    return wanted == '9' ? is >= '0' && is <= '9' : is == wanted;
  });
}

// The text is as JSON has it, as in 2024-03-12T09:30:00.25+01:00.  A text column can have what
// merely looks like that, so this must not fail on a 13th month.
std::string meaning_of_text(std::string text, pg::TimeZone& zone) {
  constexpr std::string_view kTime = "9999-99-99T99:99:99";
  if (!fits_pattern(text, kTime)) return text;
  if (text.substr(10) == "T00:00:00") return text.substr(0, 10);
  const std::size_t sign = text.find_first_not_of(".0123456789", kTime.size());
  if (sign == std::string::npos || (text[sign] != '+' && text[sign] != '-')) return text;
  const std::string offset = text.substr(sign + 1);
  if (!fits_pattern(offset, "99:99") || (offset.size() != 5 && !fits_pattern(offset, "99:99:99")))
    return text;

  const auto seconds_in = [](const std::string& time) {
    const auto field = [&](std::size_t at) {
      return at < time.size() ? std::stoi(time.substr(at, 2)) : 0;
    };
    return field(0) * SECS_PER_HOUR + field(3) * SECS_PER_MINUTE + field(6);
  };
  const std::int64_t days = date2j(std::stoi(text.substr(0, 4)), std::stoi(text.substr(5, 2)),
                                   std::stoi(text.substr(8, 2))) -
                            POSTGRES_EPOCH_JDATE;
  const int east = (text[sign] == '+' ? 1 : -1) * seconds_in(offset.substr(0, 8));
  const TimestampTz moment =
      (days * SECS_PER_DAY + seconds_in(text.substr(11, 8)) - east) * USECS_PER_SEC;
  const std::string fraction = text.substr(kTime.size(), sign - kTime.size());
  if (fraction.empty() && (moment + zone.offset_at(moment)) % USECS_PER_DAY == 0)
    return pg::to_text(zone.day_of(pg::Instant{moment}));
  return fmt::format("@{}{}", moment, fraction);
}

}  // namespace

std::string meaning_of(JsonbValue value, pg::TimeZone& zone) {
  if (value.type == jbvNumeric) return pg::shortest_text(value.val.numeric);
  if (value.type != jbvString) return pg::json_text(pg::json_of(value));
  return meaning_of_text(std::string{pg::string_in(value)}, zone);
}

RowBag::RowBag(pg::TimeZone zone)
    : zone_{zone},
      rows_{{{"", BYTEAOID},
             {"", INT8OID},
             {"", INT4OID},
             {"", DATEOID},
             {"", TIMESTAMPTZOID},
             {"", JSONBOID}},
            {kMeaning, kRank}} {}

void RowBag::add(PastRow row, int sign, std::int64_t rank) {
  std::erase_if(row.members, [](const auto& member) { return member.second.type == jbvNull; });
  std::ranges::sort(row.members, {}, &pg::JsonMembers::value_type::first);
  std::string values;
  std::string names;
  for (const auto& [name, value] : row.members) {
    values.append(meaning_of(value, zone_)).push_back('\0');
    names.append(name).push_back('\0');
  }
  // A sort is quickest when the first bytes differ, so a hash of the values goes in front.
  const std::string meaning =
      fmt::format("{:08x}{}{}", std::hash<std::string>{}(values), values, names);
  using pg::to_value;
  rows_.add(std::array{pg::bytea_of(meaning), to_value(rank), to_value(sign), to_value(row.date),
                       to_value(row.refreshed_at), pg::object_of(row.members)});
}

void RowBag::for_each_left(const std::function<void(const PastRow&, std::int64_t)>& on_row) {
  const pg::ScratchContext scratch;
  std::int64_t sum = 0;
  PastRow shown;
  std::vector<char> image;
  const auto conclude = [&] {
    const std::vector<char> bytes = std::exchange(image, {});
    if (sum == 0) return;
    const pg::ContextSwitch per_row = scratch.fresh();
    shown.members = pg::members_of({JSONBOID, PointerGetDatum(bytes.data()), false});
    on_row(shown, std::exchange(sum, 0));
  };
  while (const TupleTableSlot* row = rows_.next()) {
    if (!rows_.repeats_key(1)) conclude();
    const auto sign = pg::get<std::int32_t>(*row, kSign);
    sum += sign;
    if (sign >= 0) shown.refreshed_at = pg::get<std::optional<pg::Instant>>(*row, kRefreshedAt);
    if (sign <= 0 && !image.empty()) continue;
    shown.date = pg::get<BusinessDate>(*row, kDate);
    const char* stored = DatumGetPointer(row->tts_values[kImage]);
    image.assign(stored, stored + VARSIZE_ANY(stored));
  }
  conclude();
}

}  // namespace late_arrival::audit
