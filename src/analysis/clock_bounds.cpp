#include "analysis/clock_bounds.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace late_arrival::analysis {
namespace {

bool is_current_date(const Node* node) {
  const auto* keyword = NODE_AS(SQLValueFunction, node);
  return keyword != nullptr && keyword->op == SVFOP_CURRENT_DATE;
}

// Whether it depends on current_date, and on no row.
bool is_limit(Node* expression) {
  const std::vector<Node*> nodes = pg::own_nodes(expression);
  return std::ranges::any_of(nodes, is_current_date) &&
         std::ranges::none_of(nodes, [](const Node* node) {
           return IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref);
         });
}

Node* on_day(Node* limit, Day today) {
  return pg::with_replaced(limit, [&](const Node* node) {
    return is_current_date(node) ? pg::constant_for(pg::to_value(today)) : nullptr;
  });
}

BusinessDate day_of_limit(Node* limit, Day today, pg::TimeZone& zone) {
  const Oid type = pg::type_of(limit);
  const auto* value = castNode(
      Const, pg::call(evaluate_expr, reinterpret_cast<Expr*>(on_day(limit, today)), type, -1, 0U));
  return pg::day_of(pg::date_type_of(type).value(), {value->constvalue, value->constisnull}, zone);
}

}  // namespace

ClockBound::Turn ClockBound::turn(Day from, Day to, pg::TimeZone& zone) const {
  const BusinessDate before = day_of_limit(limit, from, zone);
  const BusinessDate now = day_of_limit(limit, to, zone);
  if (!before || !now) return {DateSet::everything(), {}};
  const std::int64_t slack = zone.traits().changes_across_midnight ? 1 : 0;
  const DayRange changed{std::min(*before, *now) - slack, std::max(*before, *now) + slack};
  if (!is_lower) return {DateSet{changed}, {}};
  const bool keeps_own_day =
      !is_strict || pg::date_type_of(pg::type_of(bounded)) != pg::DateType::date;
  return {DateSet{changed}, DateSet{DayRange{changed.first, keeps_own_day ? *now - 1 : *now}}};
}

std::vector<ClockBound> fix_today(Query* query, const std::function<Day()>& today) {
  std::vector<ClockBound> bounds;
  const std::vector<Node*> nodes = pg::all_nodes(query);
  if (std::ranges::none_of(nodes, is_current_date)) return bounds;
  for (const Node* node : nodes) {
    Query* level = NODE_AS(Query, node);
    if (level == nullptr) continue;
    for (OpExpr* test : date_comparisons(level)) {
      const int side = is_limit(pg::as_node(lsecond(test->args))) ? 1 : 0;
      void*& limit = lfirst(list_nth_cell(test->args, side));
      if (!is_limit(pg::as_node(limit))) continue;
      const std::string_view name = pg::call(get_opname, test->opno);
      bounds.push_back({level, pg::in_base_terms(level, list_nth(test->args, 1 - side)),
                        pg::as_node(limit), name.front() != (side == 1 ? '<' : '>'),
                        name.back() != '='});
      limit = on_day(pg::as_node(limit), today());
    }
  }
  return bounds;
}

}  // namespace late_arrival::analysis
