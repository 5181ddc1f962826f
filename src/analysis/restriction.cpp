#include "analysis/restriction.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "parser/parse_oper.h"
}

namespace late_arrival::analysis {
namespace {

using pg::DateType;

// Each range costs a comparison for every row that a scan rechecks.
constexpr std::size_t kMaxRanges = 200;
// Past a few ranges, a list of days is quicker to plan and to test.
constexpr std::size_t kRangesWorthAList = 8;
constexpr std::size_t kMaxListedDays = 2000;

Oid bound_type(DateType type) {
  static constexpr std::array<Oid, 3> kTypes{DATEOID, TIMESTAMPOID, TIMESTAMPTZOID};
  return pg::is_key(type) ? INT8OID : kTypes.at(static_cast<std::size_t>(type));
}

class ConditionBuilder {
 public:
  explicit ConditionBuilder(const DatedScan& target) : target_{target} {
    pg::call([&] {
      Oid type = InvalidOid;
      int32 typmod = -1;
      Oid collation = InvalidOid;
      get_atttypetypmodcoll(target.scan.table, target.column, &type, &typmod, &collation);
      column_ = pg::as_node(makeVar(target.scan.entry, target.column, type, typmod, collation, 0));
      parser_ = make_parsestate(nullptr);
    });
    type_ = pg::date_type_of(pg::type_of(column_), target.encoding).value();
  }

  // Null if it would let every row through.
  Node* condition_for(const DateSet& dates) {
    // Undated integers such as 20240399 lie between the dates, so no range can select them.
    if (dates.has_undated() && type_ == DateType::yyyymmdd && !target_.parsed_as_date)
      return nullptr;
    if (dates.has_all_days()) return nullptr;

    std::vector<Node*> options;
    if (Node* list = list_of_days(dates)) {
      options.push_back(list);
    } else {
      for (const DayRange range : dates.covering_ranges(kMaxRanges))
        options.push_back(within(range));
    }
    if (dates.has_undated()) options.push_back(is_undated());
    return options.empty() ? pg::call(makeBoolConst, false, false) : combine(OR_EXPR, options);
  }

  std::pair<pg::Value, pg::Value> bounds_of(const std::vector<Day>& days) {
    const Oid type = bound_type(type_);
    std::vector<pg::Value> lower;
    std::vector<pg::Value> upper;
    for (const Day day : days) {
      lower.push_back({type, Int64GetDatum(lower_bound(day)), false});
      upper.push_back({type, Int64GetDatum(upper_bound(day + 1)), false});
    }
    return {pg::make_array(type, lower), pg::make_array(type, upper)};
  }

 private:
  static Node* combine(BoolExprType how, const std::vector<Node*>& parts) {
    if (parts.size() == 1) return parts.front();
    return pg::call([&] {
      List* list = NIL;
      for (Node* part : parts) list = lappend(list, part);
      return pg::as_node(makeBoolExpr(how, list, -1));
    });
  }

  static List* operator_named(const char* name) {
    return lappend(lappend(NIL, makeString(pstrdup("pg_catalog"))), makeString(pstrdup(name)));
  }

  [[nodiscard]] Node* compare(const char* name, std::int64_t bound) const {
    Node* value = pg::constant_for({bound_type(type_), Int64GetDatum(bound), false});
    return pg::call([&] {
      Node* column = pg::as_node(copyObjectImpl(column_));
      return pg::as_node(make_op(parser_, operator_named(name), column, value, nullptr, -1));
    });
  }

  [[nodiscard]] Node* list_of_days(const DateSet& dates) const {
    if (type_ != DateType::date || dates.ranges().size() <= kRangesWorthAList ||
        !dates.can_be_listed()) {
      return nullptr;
    }
    std::vector<BusinessDate> days = dates.listed_dates();
    std::erase(days, std::nullopt);
    if (days.size() > kMaxListedDays) return nullptr;
    Node* array = pg::constant_for(pg::to_value(days));
    return pg::call([&] {
      Node* column = pg::as_node(copyObjectImpl(column_));
      return pg::as_node(
          make_scalar_array_op(parser_, operator_named("="), true, column, array, -1));
    });
  }

  // The least value that can fall on the day or later.
  std::int64_t lower_bound(Day day) {
    switch (type_) {
      case DateType::date:
        return number_of(day);
      case DateType::timestamp:
        return pg::midnight_of(day);
      case DateType::timestamptz:
        return target_.zone.earliest_at(pg::midnight_of(day));
      case DateType::yyyymmdd:
        // to_date() reads a month or a day of 00 as 01.
        if (target_.parsed_as_date && to_civil(day).month == 1) day = first_of(Bucket::year, day);
        return to_date_key(day - 1) + 1;
      default:
        return pg::key_of_day(type_, day, target_.zone);
    }
  }

  // An exclusive upper bound on the values that can fall before the day.
  std::int64_t upper_bound(Day day) {
    if (type_ == DateType::timestamptz) return target_.zone.latest_at(pg::midnight_of(day));
    if (pg::has_zone(type_))
      return pg::key_of_instant(type_, target_.zone.latest_at(pg::midnight_of(day)));
    return type_ == DateType::yyyymmdd ? to_date_key(day - 1) + 1 : lower_bound(day);
  }

  Node* within(DayRange range) {
    if (type_ == DateType::date && range.first == range.last)
      return compare("=", number_of(range.first));
    std::vector<Node*> bounds;
    if (is_finite(range.first)) bounds.push_back(compare(">=", lower_bound(range.first)));
    if (is_finite(range.last + 1)) bounds.push_back(compare("<", upper_bound(range.last + 1)));
    return bounds.empty() ? pg::call(makeBoolConst, true, false) : combine(AND_EXPR, bounds);
  }

  [[nodiscard]] Node* is_undated() const {
    Node* is_null = pg::null_test(pg::copy_of(column_), IS_NULL);
    if (pg::is_key(type_)) {
      const KeyRange valid = valid_keys(target_.encoding);
      return combine(OR_EXPR, {is_null, compare("<", valid.first), compare(">", valid.last)});
    }
    const bool is_date = type_ == DateType::date;
    return combine(OR_EXPR, {is_null, compare("=", is_date ? DATEVAL_NOBEGIN : DT_NOBEGIN),
                             compare("=", is_date ? DATEVAL_NOEND : DT_NOEND)});
  }

  DatedScan target_;
  Node* column_ = nullptr;
  ParseState* parser_ = nullptr;
  DateType type_;
};

}  // namespace

std::pair<pg::Value, pg::Value> bounds_of(DatedScan target, const std::vector<Day>& days) {
  return ConditionBuilder{target}.bounds_of(days);
}

Node* condition_for_dates(DatedScan target, const DateSet& dates) {
  return ConditionBuilder{target}.condition_for(dates);
}

void restrict_to_dates(DatedScan target, const DateSet& dates) {
  if (Node* condition = condition_for_dates(target, dates)) {
    restrict_entry(target.scan.query, target.scan.entry, condition);
  }
}

}  // namespace late_arrival::analysis
