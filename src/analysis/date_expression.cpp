#include "analysis/date_expression.hpp"

#include <algorithm>
#include <limits>

#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
}

namespace late_arrival::analysis {
namespace {

using pg::DateType;
using pg::TimeZone;

struct Application {
  Oid function;
  std::vector<Node*> arguments;
};

std::optional<Application> application_of(Node* node) {
  if (const FuncExpr* call = NODE_AS(FuncExpr, node)) {
    return Application{call->funcid, pg::items_of<Node>(call->args)};
  }
  if (const OpExpr* operation = NODE_AS(OpExpr, node)) {
    return Application{pg::call(get_opcode, operation->opno), pg::items_of<Node>(operation->args)};
  }
  return std::nullopt;
}

template <typename T>
std::optional<T> constant(Node* expression) {
  const Const* value = constant_of(expression);
  if (value == nullptr) return std::nullopt;
  return pg::from_value<T>({value->consttype, value->constvalue, false});
}

DateMap add_days(std::int64_t least, std::int64_t most) {
  if (least == 0 && most == 0) return {};
  return {step::AddDays{least, most}};
}

DateMap add_microseconds(std::int64_t least, std::int64_t most) {
  return add_days(floor_div(least, USECS_PER_DAY), ceil_div(most, USECS_PER_DAY));
}

// The most by which the local clock's advance can differ from the elapsed time: an hour or so in a
// zone with daylight saving time.
std::int64_t clock_slack(const TimeZone& zone) {
  return (zone.traits().most_offset - zone.traits().least_offset) * USECS_PER_SEC;
}

// What converting a local time to a timestamptz does to the day.  A skipped or repeated time can
// end up on a neighbouring day.
DateMap from_local_time(const TimeZone& zone) {
  return zone.traits().changes_across_midnight ? add_days(-1, 1) : DateMap{};
}

DateMap from_local_midnight(const TimeZone& zone) {
  return zone.traits().skips_a_day ? add_days(0, 1) : DateMap{};
}

// The zone that the argument names, if we can be sure.  AT TIME ZONE tries abbreviations before
// zone names, so a name such as 'CET' is left unresolved.  A name with a digit must be resolved: it
// may be a rule such as UTC+5, whose offset can be days long.
std::optional<TimeZone> zone_in(Node* argument) {
  const std::optional<std::string> name = constant<std::string>(argument);
  if (!name || (name->find_first_of("/0123456789") == std::string::npos &&
                pg_strcasecmp(name->c_str(), "UTC") != 0)) {
    return std::nullopt;
  }
  return TimeZone::named(*name);
}

std::optional<DateMap> at_offset(Node* argument, bool to_local, const TimeZone& zone) {
  const std::optional<Interval> offset = constant<Interval>(argument);
  // The server keeps the offset's seconds in 32 bits.
  constexpr std::int64_t kLongest = std::numeric_limits<std::int32_t>::max() * USECS_PER_SEC;
  if (!offset || offset->time < -kLongest || offset->time > kLongest) return std::nullopt;
  const std::int64_t seconds = offset->time / USECS_PER_SEC;
  const std::int64_t least = (seconds - zone.traits().most_offset) * USECS_PER_SEC;
  const std::int64_t most = (seconds - zone.traits().least_offset) * USECS_PER_SEC;
  return to_local ? add_microseconds(least, most) : add_microseconds(-most, -least);
}

std::optional<DateMap> at_time_zone(Node* argument, bool to_local, const TimeZone& zone) {
  if (constant_of(argument) == nullptr) return std::nullopt;
  if (pg::type_of(argument) == INTERVALOID) return at_offset(argument, to_local, zone);
  const std::optional<TimeZone> other = zone_in(argument);
  // No two zones that have names are more than two days apart.
  if (!other) return add_days(-2, 2);
  if (to_local) return between_zones(zone, *other);
  return from_local_time(*other).then(between_zones(*other, zone));
}

std::optional<DateMap> truncation(Node* argument, const TimeZone* zone) {
  std::optional<std::string> name = constant<std::string>(argument);
  if (!name) return std::nullopt;
  std::ranges::transform(*name, name->begin(), pg_ascii_tolower);
  int unit = 0;
  if (pg::call(DecodeUnits, 0, name->data(), &unit) != UNITS) return std::nullopt;

  const DateMap midnight = zone != nullptr ? from_local_midnight(*zone) : DateMap{};
  const auto to = [&](Bucket bucket) { return DateMap{step::Truncate{bucket}}.then(midnight); };
  switch (unit) {
    case DTK_YEAR:
      return to(Bucket::year);
    case DTK_QUARTER:
      return to(Bucket::quarter);
    case DTK_MONTH:
      return to(Bucket::month);
    case DTK_WEEK:
      return to(Bucket::week);
    case DTK_DAY:
      return midnight;
    case DTK_HOUR:
    case DTK_MINUTE:
    case DTK_SECOND:
      return zone != nullptr ? from_local_time(*zone) : DateMap{};
    default:
      return std::nullopt;
  }
}

std::optional<DateMap> truncation_in(Node* unit, Node* zone_name, const TimeZone& zone) {
  const std::optional<TimeZone> other = zone_in(zone_name);
  if (!other) return std::nullopt;
  const std::optional<DateMap> local = truncation(unit, &*other);
  if (!local) return std::nullopt;
  return between_zones(zone, *other).then(*local).then(between_zones(*other, zone));
}

// The server adds the months, then the days, then the time.
std::optional<DateMap> shift(Node* argument, std::int64_t sign, const TimeZone* zone) {
  const std::optional<Interval> by = constant<Interval>(argument);
  if (!by || by->time <= DT_NOBEGIN / 2 || by->time >= DT_NOEND / 2) return std::nullopt;

  const DateMap relocalise = zone != nullptr ? from_local_time(*zone) : DateMap{};
  DateMap map;
  if (by->month != 0) map = DateMap{step::AddMonths{sign * by->month}}.then(relocalise);
  if (by->day != 0) map = map.then(add_days(sign * by->day, sign * by->day)).then(relocalise);
  if (by->time == 0) return map;
  const std::int64_t slack = zone != nullptr ? clock_slack(*zone) : 0;
  return map.then(add_microseconds(sign * by->time - slack, sign * by->time + slack));
}

std::optional<DateMap> shift_by_days(Node* argument, std::int64_t sign) {
  const std::optional<std::int32_t> days = constant<std::int32_t>(argument);
  if (!days) return std::nullopt;
  return add_days(sign * *days, sign * *days);
}

std::optional<DateMap> binning(Node* stride_argument, Node* origin_argument, const TimeZone* zone) {
  constexpr std::int32_t kLongestStride = 3660;
  const std::optional<Interval> interval = constant<Interval>(stride_argument);
  const std::optional<std::int64_t> origin = constant<std::int64_t>(origin_argument);
  if (!interval || !origin || interval->month != 0 || std::abs(interval->day) > kLongestStride ||
      std::abs(interval->time / USECS_PER_DAY) > kLongestStride) {
    return std::nullopt;
  }
  const std::int64_t stride = interval->day * USECS_PER_DAY + interval->time;
  if (stride <= 0) return std::nullopt;

  const std::int64_t slack = zone != nullptr ? clock_slack(*zone) : 0;
  const std::int64_t offset = zone != nullptr ? zone->traits().most_offset * USECS_PER_SEC : 0;
  const bool aligned = USECS_PER_DAY % stride == 0 && (*origin % stride + offset) % stride == 0;
  return aligned && slack == 0 ? DateMap{} : add_microseconds(-stride - slack, slack);
}

// The integer inside key::text.
Node* key_as_text(Node* node) {
  const CoerceViaIO* text = NODE_AS(CoerceViaIO, pg::without_relabelling(node));
  if (text == nullptr) return nullptr;
  const std::optional<DateType> type = pg::date_type_of(pg::type_of(text->arg));
  return type && pg::is_key(*type) ? pg::as_node(text->arg) : nullptr;
}

std::optional<Link> link_to(Node* operand, const std::optional<DateMap>& map) {
  if (operand == nullptr || !map) return std::nullopt;
  return Link{operand, *map};
}

std::optional<Link> link_to_key(Node* key, DateEncoding encoding) {
  const auto type = key != nullptr ? pg::date_type_of(pg::type_of(key)) : std::nullopt;
  if (!type || !pg::is_key(*type)) return std::nullopt;
  return Link{key, {step::ParseKey{}}, encoding};
}

// Strips the casts to wider number types, which do not change an integer date.
Node* without_widening(Node* number) {
  static constexpr std::array<Oid, 6> kWidening{F_FLOAT8_INT4,  F_FLOAT8_INT8,  F_FLOAT8_NUMERIC,
                                                F_NUMERIC_INT4, F_NUMERIC_INT8, F_INT8_INT4};
  for (;;) {
    const std::optional<Application> call = application_of(number);
    if (!call || std::ranges::count(kWidening, call->function) == 0) return number;
    number = call->arguments.front();
  }
}

bool is_thousand(Node* number) {
  const Const* value = constant_of(number);
  if (value == nullptr) return false;
  if (value->consttype == FLOAT8OID) return DatumGetFloat8(value->constvalue) == 1000;
  if (value->consttype != NUMERICOID) return DatumGetInt64(value->constvalue) == 1000;
  return pg::call([&] {
           return DatumGetFloat8(DirectFunctionCall1(numeric_float8, value->constvalue));
         }) == 1000;
}

// The argument of to_timestamp(seconds), or of to_timestamp(milliseconds / 1000).
std::optional<Link> link_to_epoch(Node* seconds) {
  static constexpr std::array<Oid, 4> kDivisions{F_INT84DIV, F_INT8DIV, F_NUMERIC_DIV, F_FLOAT8DIV};
  seconds = without_widening(seconds);
  const std::optional<Application> call = application_of(seconds);
  if (call && std::ranges::count(kDivisions, call->function) > 0 && is_thousand(call->arguments[1]))
    return link_to_key(without_widening(call->arguments[0]), DateEncoding::epoch_millis);
  return link_to_key(seconds, DateEncoding::epoch_seconds);
}

// Finds the key in date '1970-01-01' + (key - 2440588).  Any date will do, if the number that is
// subtracted is its Julian day.
std::optional<Link> link_to_julian(Node* origin, Node* days) {
  const std::optional<std::int32_t> first = constant<std::int32_t>(origin);
  const std::optional<Application> difference = application_of(days);
  if (!first || !difference || difference->function != F_INT4MI ||
      constant<std::int32_t>(difference->arguments[1]) != *first + kJulianDayOfOrigin) {
    return std::nullopt;
  }
  return link_to_key(difference->arguments[0], DateEncoding::julian);
}

std::optional<Link> operand_of(const Application& call, Oid result, const TimeZone& zone) {
  const std::vector<Node*>& in = call.arguments;
  switch (call.function) {
    case F_DATE_TIMESTAMP:
    case F_DATE_TIMESTAMPTZ:
    case F_TIMESTAMP_DATE:
    case F_TIMESTAMP_TIMESTAMPTZ:
    case F_TIMESTAMPTZ_DATE:
    case F_TIMESTAMPTZ_TIMESTAMP:
    case F_INT4_INT8:
    case F_INT8_INT4:
      return link_to(in[0], conversion(pg::type_of(in[0]), result, zone));
    case F_TIMESTAMP_TIMESTAMP_INT4:
    case F_TIMESTAMPTZ_TIMESTAMPTZ_INT4:
      return link_to(in[0], add_days(0, 1));  // rounding can reach midnight
    case F_DATE_TRUNC_TEXT_TIMESTAMP:
      return link_to(in[1], truncation(in[0], nullptr));
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
      return link_to(in[1], truncation(in[0], &zone));
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
      return link_to(in[1], truncation_in(in[0], in[2], zone));
    case F_TIMEZONE_TEXT_TIMESTAMPTZ:
    case F_TIMEZONE_INTERVAL_TIMESTAMPTZ:
      return link_to(in[1], at_time_zone(in[0], true, zone));
    case F_TIMEZONE_TEXT_TIMESTAMP:
    case F_TIMEZONE_INTERVAL_TIMESTAMP:
      return link_to(in[1], at_time_zone(in[0], false, zone));
    case F_TO_TIMESTAMP_FLOAT8:
      return link_to_epoch(in[0]);
    case F_DATE_PLI:
      if (std::optional<Link> key = link_to_julian(in[0], in[1])) return key;
      return link_to(in[0], shift_by_days(in[1], 1));
    case F_DATE_MII:
      return link_to(in[0], shift_by_days(in[1], -1));
    case F_DATE_PL_INTERVAL:
    case F_TIMESTAMP_PL_INTERVAL:
      return link_to(in[0], shift(in[1], 1, nullptr));
    case F_DATE_MI_INTERVAL:
    case F_TIMESTAMP_MI_INTERVAL:
      return link_to(in[0], shift(in[1], -1, nullptr));
    case F_TIMESTAMPTZ_PL_INTERVAL:
      return link_to(in[0], shift(in[1], 1, &zone));
    case F_TIMESTAMPTZ_MI_INTERVAL:
      return link_to(in[0], shift(in[1], -1, &zone));
    case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
      return link_to(in[1], binning(in[0], in[2], nullptr));
    case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
      return link_to(in[1], binning(in[0], in[2], &zone));
    case F_TO_DATE: {
      const std::optional<std::string> format = constant<std::string>(in[1]);
      if (format == "J") return link_to_key(key_as_text(in[0]), DateEncoding::julian);
      if (!format || pg_strcasecmp(format->c_str(), "YYYYMMDD") != 0) return std::nullopt;
      return link_to_key(key_as_text(in[0]), DateEncoding::yyyymmdd);
    }
    default:
      return std::nullopt;
  }
}

std::optional<Link> operand_of(Node* node, const TimeZone& zone) {
  if (const auto* relabel = NODE_AS(RelabelType, node)) return Link{pg::as_node(relabel->arg), {}};
  if (const auto* domain = NODE_AS(CoerceToDomain, node)) return Link{pg::as_node(domain->arg), {}};
  if (const auto* text = NODE_AS(CoerceViaIO, node);
      text != nullptr && text->resulttype == DATEOID) {
    return link_to_key(key_as_text(pg::as_node(text->arg)), DateEncoding::yyyymmdd);
  }
  const std::optional<Application> call = application_of(node);
  return call ? operand_of(*call, pg::type_of(node), zone) : std::nullopt;
}

}  // namespace

std::vector<Link> chain_of(Node* expression, const TimeZone& zone) {
  std::vector<Link> chain{{expression, {}}};
  while (std::optional<Link> inner = operand_of(chain.back().expression, zone)) {
    chain.push_back(*std::move(inner));
  }
  return chain;
}

DateEncoding encoding_at(const std::vector<Link>& chain, std::size_t position, DateEncoding outer) {
  for (std::size_t i = 0; i <= position; ++i) outer = chain[i].encoding.value_or(outer);
  return outer;
}

std::optional<DateMap> conversion(Oid from, Oid to, const TimeZone& zone) {
  const std::optional<DateType> source = pg::date_type_of(from);
  const std::optional<DateType> target = pg::date_type_of(to);
  if (!source || !target || pg::is_key(*source) != pg::is_key(*target)) return std::nullopt;
  if (*target != DateType::timestamptz || source == target) return DateMap{};
  return *source == DateType::date ? from_local_midnight(zone) : from_local_time(zone);
}

DateMap between_zones(const TimeZone& from, const TimeZone& to) {
  if (from == to) return {};
  return add_microseconds((to.traits().least_offset - from.traits().most_offset) * USECS_PER_SEC,
                          (to.traits().most_offset - from.traits().least_offset) * USECS_PER_SEC);
}

const Const* constant_of(Node* expression) {
  const bool needs_rows = std::ranges::any_of(pg::all_nodes(expression), [](const Node* node) {
    return IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, WindowFunc);
  });
  if (needs_rows) return nullptr;
  const Const* value = NODE_AS(Const, pg::call(eval_const_expressions, nullptr, expression));
  return value != nullptr && !value->constisnull ? value : nullptr;
}

}  // namespace late_arrival::analysis
