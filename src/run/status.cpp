// What the views "marts" and "pending" show, and explain_mart().

#include "run/status.hpp"

#include "catalog/consumers.hpp"
#include "catalog/installation.hpp"
#include "delta/costs.hpp"

namespace late_arrival::run {
namespace {

std::string_view state_of(const catalog::Mart& mart, const MartStatus& status) {
  if (!catalog::installation::is_active() || !catalog::installation::is_current()) return "paused";
  if (status.problem) return "broken";

  return catalog::consumers::is_failing(mart.id) ? "failing" : "ok";
}

}  // namespace

std::optional<catalog::Mart> readable_mart(const pg::Call& call) {
  std::optional<catalog::Mart> mart = catalog::marts::find(call.required<TableId>(0));
  if (mart && OidIsValid(mart->table) && !pg::can_read_all(GetUserId(), mart->table)) mart.reset();
  return mart;
}

SQL_FUNCTION(mart_status) {
  const pg::RowWriter rows = call.rows();
  const std::optional<catalog::Mart> mart = readable_mart(call);
  if (!mart) return pg::kVoid;
  std::optional<std::string_view> strategy;
  std::optional<std::string> reason;
  MartStatus status = Survey::of(call).status_of(*mart, [&](const mart::MartPlan& plan) {
    const std::vector<delta::TableCost> costs = delta::costs_of(plan);
    strategy = delta::strategy_of(plan, costs);
    reason = join(costs, " ", [](const auto& cost) { return cost.reason; });
  });
  if (status.is_locked && !strategy) reason = "Not known while one of its tables is locked.";
  if (const auto mismatch = catalog::installation::version_mismatch())
    status.problem = mismatch->summary();
  rows.add(state_of(*mart, status), strategy, reason,
           static_cast<std::int32_t>(status.pending.size()), status.problem);
  return pg::kVoid;
}

SQL_FUNCTION(explain_mart) {
  const mart::MartPlan plan{catalog::marts::require_readable(call.required<Oid>(0))};
  const pg::RowWriter rows = call.rows();
  for (const delta::TableCost& table : delta::costs_of(plan))
    rows.add(table.table, name_of(table.cost), table.reason, table.suggested_index);
  return pg::kVoid;
}

SQL_FUNCTION(pending_dates) {
  const pg::RowWriter rows = call.rows();
  if (const std::optional<catalog::Mart> mart = readable_mart(call)) {
    for (const auto& [date, first_touched_at] : Survey::of(call).status_of(*mart).pending)
      rows.add(date, first_touched_at);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::run
