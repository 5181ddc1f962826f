#include "analysis/date_bounds.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "utils/fmgroids.h"
}

namespace late_arrival::analysis {
namespace {

using Days = step::AddDays;

// The map for a row that affects every day from `least` to `most` days after its own.
DateMap over(Days days) {
  const std::int64_t nearest = std::clamp<std::int64_t>(0, days.least, days.most);
  DateMap shift = nearest != 0 ? DateMap{Days{nearest, nearest}} : DateMap{};
  if (days.least == days.most) return shift;
  return shift.then({step::Spread{nearest - days.least, days.most - nearest}});
}

// An expression seen as `inner` plus some days: "day - 6" is "day" with {-6, -6}.
struct Shifted {
  Node* inner;
  Days days;
};

// Peels shifts off the expression, until it reaches `wanted` or something that is not a shift.
Shifted shift_in(Node* expression, const pg::TimeZone& zone, const Node* wanted = nullptr) {
  Shifted shifted{expression, {0, 0}};
  DateMap outward;
  for (const Link& link : chain_of(expression, zone)) {
    outward = link.outward.then(outward);
    const std::optional<Days> days = outward.as_shift();
    if (!days) break;
    shifted = {link.expression, *days};
    if (pg::same_node(link.expression, wanted)) break;
  }
  return shifted;
}

// Where clocks change across midnight, a later moment can have an earlier day.
std::int64_t slack_between(const Node* left, const Node* right, const pg::TimeZone& zone) {
  const auto has_zone = [](const Node* value) {
    return pg::date_type_of(pg::type_of(value)) == pg::DateType::timestamptz;
  };
  const bool is_awkward = zone.traits().changes_across_midnight || zone.traits().skips_a_day;
  return is_awkward && (has_zone(left) || has_zone(right)) ? 1 : 0;
}

// The call of generate_series() that supplies the expression's values, perhaps through subqueries.
const FuncExpr* series_behind(Query* query, Node* expression) {
  while (const Var* column = NODE_AS(Var, expression)) {
    if (column->varlevelsup != 0 || column->varattno <= 0 ||
        is_nullable(pg::as_node(query->jointree), column->varno)) {
      return nullptr;
    }
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    if (list_length(entry->functions) == 1 && column->varattno == 1) {
      expression = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
      break;
    }
    query = entry->subquery;
    // Several series in one select list are padded with NULLs to one length.
    if (query == nullptr || query->setOperations != nullptr || query->groupingSets != NIL ||
        (query->hasTargetSRFs && list_length(query->targetList) > 1)) {
      return nullptr;
    }
    expression = pg::in_base_terms(query, pg::outputs_of(query).at(column->varattno - 1)->expr);
  }
  const FuncExpr* call = NODE_AS(FuncExpr, expression);
  const bool is_series =
      call != nullptr && call->funcid < FirstUnpinnedObjectId &&
      std::string_view{pg::call(get_func_name, call->funcid)} == "generate_series";
  return is_series ? call : nullptr;
}

// The least and greatest value, if the expression is a series of integers between two constants.
std::optional<Days> offsets_in(Query* query, Node* expression) {
  const FuncExpr* series = IsA(expression, Var) ? series_behind(query, expression) : nullptr;
  if (series == nullptr || series->funcresulttype != INT4OID) return std::nullopt;
  const Const* first = constant_of(pg::as_node(linitial(series->args)));
  const Const* last = constant_of(pg::as_node(lsecond(series->args)));
  if (first == nullptr || last == nullptr) return std::nullopt;
  const auto [least, most] =
      std::minmax({DatumGetInt32(first->constvalue), DatumGetInt32(last->constvalue)});
  return Days{least, most};
}

// day + n, or day - n
std::optional<Link> start_of_offsets(Query* query, const OpExpr& sum) {
  const Oid function = pg::call(get_opcode, sum.opno);
  if (function != F_DATE_PLI && function != F_DATE_MII) return std::nullopt;
  const std::optional<Days> days = offsets_in(query, pg::as_node(lsecond(sum.args)));
  if (!days) return std::nullopt;
  return Link{pg::as_node(linitial(sum.args)),
              over(function == F_DATE_PLI ? *days : Days{-days->most, -days->least})};
}

}  // namespace

std::vector<Link> bounded_by(Query* query, Node* scope, const Node* known,
                             const pg::TimeZone& zone) {
  // How many days `known` can be after the expression.
  struct Range {
    Node* expression;
    std::optional<std::int64_t> least = {};
    std::optional<std::int64_t> most = {};
  };
  std::vector<Range> ranges;
  for (const Inequality& test : date_inequalities(query, scope)) {
    const Shifted ours = shift_in(test.known, zone, known);
    if (!pg::same_node(ours.inner, known)) continue;
    const Shifted theirs = shift_in(test.other, zone);
    auto range = std::ranges::find_if(
        ranges, [&](const Range& it) { return pg::same_node(it.expression, theirs.inner); });
    if (range == ranges.end()) range = ranges.insert(range, {theirs.inner});

    // If x < d and d is a date, then x falls on an earlier day than d, even if x is a timestamp.
    const Node* greater = test.is_other_less ? test.known : test.other;
    const bool skips_a_day = test.is_strict && pg::type_of(greater) == DATEOID;
    const std::int64_t gap = (skips_a_day ? 1 : 0) - slack_between(test.known, test.other, zone);
    if (test.is_other_less) {
      const std::int64_t least = theirs.days.least - ours.days.most + gap;
      range->least = std::max(least, range->least.value_or(least));
    } else {
      const std::int64_t most = theirs.days.most - ours.days.least - gap;
      range->most = std::min(most, range->most.value_or(most));
    }
  }

  std::vector<Link> links;
  for (const auto& [expression, least, most] : ranges) {
    if (least && most && *least <= *most) links.push_back({expression, over({*least, *most})});
  }
  return links;
}

std::optional<Link> start_of_series(Query* query, Node* scope, Node* expression,
                                    const pg::TimeZone& zone) {
  if (const OpExpr* sum = NODE_AS(OpExpr, expression)) return start_of_offsets(query, *sum);
  const Var* column = NODE_AS(Var, expression);
  if (column == nullptr || column->varlevelsup != 0 || is_nullable(scope, column->varno) ||
      rt_fetch(column->varno, query->rtable)->rtekind != RTE_FUNCTION) {
    return std::nullopt;
  }
  const FuncExpr* series = series_behind(query, expression);
  if (series == nullptr || list_length(series->args) != 3 ||
      pg::type_of(lthird(series->args)) != INTERVALOID) {
    return std::nullopt;
  }
  const Shifted first = shift_in(pg::in_base_terms(query, linitial(series->args)), zone);
  const Shifted last = shift_in(pg::in_base_terms(query, lsecond(series->args)), zone);
  if (!IsA(first.inner, Var) || !pg::same_node(first.inner, last.inner)) return std::nullopt;
  const std::int64_t slack = slack_between(expression, expression, zone);
  return Link{first.inner, over({std::min(first.days.least, last.days.least) - slack,
                                 std::max(first.days.most, last.days.most) + slack})};
}

}  // namespace late_arrival::analysis
