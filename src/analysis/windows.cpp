#include "analysis/windows.hpp"

#include <algorithm>

#include "analysis/grouping.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/clauses.h"
#include "utils/fmgroids.h"
}

namespace late_arrival::analysis {
namespace {

// How many days back and ahead, in the window's order, a function reads.  Empty means no limit.
struct Reach {
  std::optional<std::int64_t> back;
  std::optional<std::int64_t> ahead;
};

// An upper bound on the days in a RANGE offset.
std::optional<std::int64_t> days_in(Node* offset) {
  const Const* value = constant_of(offset);
  if (value == nullptr || value->consttype != INTERVALOID) return std::nullopt;
  const Interval* interval = DatumGetIntervalP(value->constvalue);
  if (interval->month < 0 || interval->day < 0 || interval->time < 0) return std::nullopt;
  return std::int64_t{interval->month} * 31 + interval->day +
         ceil_div(interval->time, USECS_PER_DAY);
}

// An offset such as '1 month -30 days' points one way on some dates, and the other way on others.
bool may_point_backwards(Node* offset) {
  return offset != nullptr && pg::type_of(offset) == INTERVALOID && !days_in(offset);
}

Reach reach_of_frame(const WindowClause& window) {
  const auto has = [&](int option) { return (window.frameOptions & option) != 0; };
  const auto bounded_by = [&](Node* offset) {
    return has(FRAMEOPTION_RANGE) ? days_in(offset) : std::nullopt;
  };
  if (may_point_backwards(window.startOffset) || may_point_backwards(window.endOffset)) return {};
  Reach reach{0, 0};
  if (has(FRAMEOPTION_START_UNBOUNDED_PRECEDING)) reach.back.reset();
  if (has(FRAMEOPTION_START_OFFSET_PRECEDING)) reach.back = bounded_by(window.startOffset);
  if (has(FRAMEOPTION_END_UNBOUNDED_FOLLOWING)) reach.ahead.reset();
  if (has(FRAMEOPTION_END_OFFSET_FOLLOWING)) reach.ahead = bounded_by(window.endOffset);
  return reach;
}

bool has_plain_offset(const WindowFunc& function) {
  if (list_length(function.args) < 2) return true;
  const Const* offset = constant_of(pg::as_node(lsecond(function.args)));
  return offset != nullptr && DatumGetInt32(offset->constvalue) >= 0;
}

Reach reach_of(const WindowFunc& function, const WindowClause& window) {
  if (function.winagg) return reach_of_frame(window);
  switch (function.winfnoid) {
    case F_FIRST_VALUE:
    case F_LAST_VALUE:
    case F_NTH_VALUE:
      return reach_of_frame(window);
    case F_ROW_NUMBER:
    case F_RANK_:
    case F_DENSE_RANK_:
      return {std::nullopt, 0};
    case F_LAG_ANYELEMENT:
    case F_LAG_ANYELEMENT_INT4:
    case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
      return has_plain_offset(function) ? Reach{std::nullopt, 0} : Reach{};
    case F_LEAD_ANYELEMENT:
    case F_LEAD_ANYELEMENT_INT4:
    case F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
      return has_plain_offset(function) ? Reach{0, std::nullopt} : Reach{};
    default:
      return {};
  }
}

// Where the expression stands in the chain, if it does.
std::optional<std::size_t> position_in(const std::vector<Link>& chain, const Node* expression) {
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (pg::same_node(chain[i].expression, expression)) return i;
  }
  return std::nullopt;
}

struct Placed {
  std::size_t position;
  step::Spread spread;
};

// The reach along the date, if the window is ordered by it first.
std::optional<Placed> reach_in_order(Query* query, const WindowFunc& function,
                                     const WindowClause& window, const std::vector<Link>& chain,
                                     const pg::TimeZone& zone, DateEncoding encoding) {
  if (window.orderClause == NIL) return std::nullopt;
  auto* key = linitial_node(SortGroupClause, window.orderClause);
  Node* ordered_by = pg::key_expression(query, key);
  if (is_null_in_subtotals(query, ordered_by, zone)) return std::nullopt;
  const std::optional<std::size_t> position = position_in(chain, ordered_by);
  const std::optional<pg::DateType> type =
      pg::date_type_of(pg::type_of(ordered_by), encoding_at(chain, position.value_or(0), encoding));
  const std::string_view order = pg::call(get_opname, key->sortop);
  if (!position || !type || key->sortop >= FirstNormalObjectId || (order != "<" && order != ">")) {
    return std::nullopt;
  }

  Reach reach = reach_of(function, window);
  // Where clocks change, hours do not add up to days, and a later moment can have an earlier day.
  const pg::TimeZone::Traits& clocks = zone.traits();
  if (pg::has_zone(*type) && clocks.least_offset != clocks.most_offset) {
    for (std::optional<std::int64_t>* days : {&reach.back, &reach.ahead}) {
      if (*days && (**days > 0 || clocks.changes_across_midnight)) ++**days;
    }
  }
  // A row that reads back is affected by earlier rows, so a change spreads to later ones.
  if (order == "<") return Placed{*position, {reach.ahead, reach.back}};
  return Placed{*position, {reach.back, reach.ahead}};
}

// Finds a PARTITION BY key that is a link of the chain, or a link truncated to a bucket such as its
// month.  Gives the link's position and the finest such bucket.
std::optional<std::pair<std::size_t, Bucket>> bucket_partition(Query* query,
                                                               const WindowClause& window,
                                                               const std::vector<Link>& chain,
                                                               const pg::TimeZone& zone) {
  std::optional<std::pair<std::size_t, Bucket>> finest;
  for (auto* key : pg::items_of<SortGroupClause>(window.partitionClause)) {
    Node* partitioned_by = pg::key_expression(query, key);
    if (is_null_in_subtotals(query, partitioned_by, zone)) continue;
    DateMap to_key;
    for (const Link& link : chain_of(partitioned_by, zone)) {
      to_key = link.outward.then(to_key);
      const std::optional<std::size_t> position = position_in(chain, link.expression);
      const std::optional<Bucket> bucket = to_key.as_bucket();
      if (position && bucket && (!finest || *bucket < finest->second))
        finest = {*position, *bucket};
    }
  }
  return finest;
}

std::vector<WindowFunc*> functions_over(Query* query, const WindowClause& window) {
  const WindowFuncLists* lists = pg::call(find_window_functions, pg::as_node(query->targetList),
                                          static_cast<Index>(list_length(query->windowClause)));
  return pg::items_of<WindowFunc>(lists->windowFuncs[window.winref]);
}

}  // namespace

// Every spread includes a row's own day.  So applying the spreads one after another covers all that
// any one of them does.
std::optional<std::size_t> add_window_reach(Query* query, std::vector<Link>& chain,
                                            const pg::TimeZone& zone, DateEncoding encoding) {
  std::size_t innermost = 0;
  const auto insert = [&](std::size_t position, const Step& spread) {
    chain[position].outward = DateMap{spread}.then(chain[position].outward);
    innermost = std::max(innermost, position);
  };

  for (const auto* window : pg::items_of<WindowClause>(query->windowClause)) {
    const auto partition = bucket_partition(query, *window, chain, zone);
    for (const WindowFunc* function : functions_over(query, *window)) {
      const std::optional<Placed> ordered =
          reach_in_order(query, *function, *window, chain, zone, encoding);
      if (partition && partition->second == Bucket::day) {
        innermost = std::max(innermost, partition->first);
      } else if (partition) {
        const bool along = ordered && ordered->position == partition->first;
        insert(partition->first,
               step::SpreadInBucket{partition->second, !along || ordered->spread.earlier != 0,
                                    !along || ordered->spread.later != 0});
      } else if (ordered && (ordered->spread.earlier || ordered->spread.later)) {
        insert(ordered->position, ordered->spread);
      } else {
        return std::nullopt;
      }
    }
  }
  return innermost;
}

}  // namespace late_arrival::analysis
