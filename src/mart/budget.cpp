#include "mart/budget.hpp"

#include <algorithm>
#include <cmath>

#include "core/scoped_value.hpp"
#include "pg/exact_rows.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "jit/jit.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
}

namespace late_arrival::mart {
namespace {

// In the planner's units, each of which is a few microseconds.
constexpr double kSlightCost = 2000;
constexpr double kCostOfPlanning = 20;
constexpr double kCostOfPage = 0.25;

// The rows that changed rows are joined to are mostly cached, so a page costs little in any order.
// JIT is turned off, because a query over a few rows never earns back the time to compile it.
PlannedStmt* plan_for_few_rows(Query* query, const pg::HeldSnapshot& snapshot) {
  const ScopedValue no_compiling{jit_enabled, false};
  const ScopedValue in_order{seq_page_cost, kCostOfPage};
  const ScopedValue in_any_order{random_page_cost, kCostOfPage};
  const pg::ExactNamedRows chosen_rows;
  return pg::plan_select(query, snapshot.get());
}

// The plan's cost plus the cost of planning it, which dominates when many tables are joined.
double cost_of(const PlannedStmt& plan) {
  constexpr int kScansPlannedQuickly = 8;
  const auto scans = std::ranges::count_if(pg::items_of<RangeTblEntry>(plan.rtable), [](auto* it) {
    return it->rtekind == RTE_NAMEDTUPLESTORE ||
           (it->rtekind == RTE_RELATION && it->relkind != RELKIND_VIEW &&
            !pg::call(get_rel_relispartition, it->relid));
  });
  const double more = static_cast<double>(std::max<std::int64_t>(0, scans - kScansPlannedQuickly));
  // Before PostgreSQL 18, a way of scanning that is turned off shows as a vast cost.
  const double cost = plan.planTree->total_cost;
  return (enable_seqscan ? cost : std::fmod(cost, disable_cost)) +
         kCostOfPlanning * (1 + 2 * more * more);
}

}  // namespace

Estimate estimate_of(Query* query, const pg::HeldSnapshot& snapshot) {
  const PlannedStmt& plan = *plan_for_few_rows(query, snapshot);
  return {cost_of(plan), plan.planTree->plan_rows};
}

bool Budget::spend(double cost, int times) {
  spent_ += cost;
  const double expected = std::max(spent_, cost * times);
  if (!is_spent_ && has_limit() && expected > kSlightCost) {
    if (!limit_) limit_ = find_limit_();
    is_spent_ = expected > *limit_;
  }
  return !is_spent_;
}

void Budget::read(Query* query, const pg::RowHandler& on_row, const pg::RowSets& named_rows) {
  run(query, on_row, named_rows, times_read_);
}

void Budget::run(Query* query, const pg::RowHandler& on_row, const pg::RowSets& named_rows,
                 int times) {
  if (is_spent_) return;
  PlannedStmt* plan = plan_for_few_rows(query, snapshot_);
  if (spend(cost_of(*plan), times)) pg::run_plan(plan, snapshot_.get(), on_row, named_rows);
}

}  // namespace late_arrival::mart
