#include "insight/outline.hpp"

#include "finality/rules.hpp"
#include "insight/views.hpp"
#include "mart/additive.hpp"
#include "pg/json.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::insight {
namespace {

// With ROLLUP, a late sale of 25 shows in its own row and in a subtotal, and adding up gives 50.
bool has_subtotal_rows(const mart::MartPlan& plan) {
  return std::ranges::any_of(pg::all_nodes(plan.analysed_query()), [](const Node* node) {
    const Query* query = NODE_AS(Query, node);
    return query != nullptr && query->groupingSets != NIL;
  });
}

// The table and column that a value is taken from as it is, also through views and subqueries.
std::optional<std::pair<Oid, AttrNumber>> origin_of(Query* query, void* value) {
  const Var* column = NODE_AS(Var, pg::without_relabelling(pg::in_base_terms(query, value)));
  if (column == nullptr || column->varlevelsup > 0 || column->varattno <= 0) return std::nullopt;
  const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
  if (entry->rtekind == RTE_RELATION) return std::pair{entry->relid, column->varattno};
  if (entry->rtekind != RTE_SUBQUERY) return std::nullopt;
  return origin_of(entry->subquery, pg::outputs_of(entry->subquery).at(column->varattno - 1)->expr);
}

std::map<Oid, std::vector<std::string>> summed_columns_of(const mart::MartPlan& plan) {
  std::map<Oid, std::vector<std::string>> columns;
  for (Node* level : pg::all_nodes(plan.analysed_query())) {
    Query* query = NODE_AS(Query, level);
    if (query == nullptr) continue;
    for (Node* node : pg::own_nodes(query->targetList)) {
      const Aggref* sum = NODE_AS(Aggref, node);
      if (sum == nullptr || sum->agglevelsup > 0 || list_length(sum->args) != 1 ||
          std::string_view{pg::call(get_func_name, sum->aggfnoid)} != "sum") {
        continue;
      }
      Expr* summed = linitial_node(TargetEntry, sum->args)->expr;
      const auto origin = origin_of(query, summed);
      if (!origin || !pg::JsonEncoder{pg::type_of(summed)}.is_number()) continue;
      const std::string name = pg::call(get_attname, origin->first, origin->second, false);
      std::vector<std::string>& names = columns[origin->first];
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return columns;
}

DatePeriods periods_of(const mart::MartPlan& plan, const std::set<Day>& dates) {
  if (dates.empty()) return {};
  const finality::Rules rules{plan};
  const Day any = *dates.begin();
  return {dates,
          {[&](Day day) {
             pg::check_for_interrupts();
             return rules.date_holding(day);
           },
           [&](Day date) { return rules.period_end(date); },
           rules.periods().earliest_declared_start_for(any) != any}};
}

Outline outline_by_plan(const mart::MartPlan& plan, const std::set<Day>& dates) {
  Outline outline;
  std::vector<int> additive;
  if (has_subtotal_rows(plan)) {
    outline.why_no_totals = "some of its rows are subtotals of others";
  } else {
    additive = mart::additive_measures(plan);
    if (additive.empty()) outline.why_no_totals = "none of its columns is a sum or a count";
  }
  for (const int position : plan.shape().measures()) {
    const bool adds = std::ranges::count(additive, position) > 0;
    outline.measures.add(utf8(plan.shape().columns()[position].name),
                         adds ? Measures::Kind::additive : Measures::Kind::other,
                         plan.shape().is_float(position));
  }
  outline.periods = periods_of(plan, dates);
  outline.summed_columns = summed_columns_of(plan);
  return outline;
}

}  // namespace

std::string Outline::name_of(BusinessDate date) const {
  return date ? label::days(periods.around(*date)) : "undated";
}

std::string Outline::name_of(DayRange days) const {
  return label::days({periods.around(days.first).first, periods.around(days.last).last});
}

Outline outline_of(const catalog::Mart& mart, const std::set<Day>& dates) {
  Outline outline;
  const Reading reading =
      try_reading([&] { outline = outline_by_plan(mart::MartPlan{mart}, dates); });
  if (reading == Reading::locked) {
    outline.why_no_totals = "one of its tables is locked, so its query cannot be read";
  } else if (reading == Reading::failed) {
    outline.why_no_totals = "its query cannot run";
  }
  return outline;
}

}  // namespace late_arrival::insight
