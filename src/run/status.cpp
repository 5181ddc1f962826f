// What the views "marts" and "pending" show, and explain_mart().

#include "run/status.hpp"

#include <algorithm>

#include "catalog/consumers.hpp"
#include "catalog/installation.hpp"
#include "delta/costs.hpp"
#include "mart/health.hpp"
#include "mart/pending.hpp"

namespace late_arrival::run {
namespace {

// The mart's own pending marks, and those that have yet to come up from the marts under it.
std::vector<mart::PendingMark> all_causes(const mart::MartPlan& plan,
                                          const pg::HeldSnapshot& snapshot) {
  pg::call(check_stack_depth);
  std::vector<mart::PendingMark> causes = mart::pending_work(plan, snapshot).causes;
  if (causes.empty() && mart::has_drifted(plan)) {
    causes.push_back({{}, DateSet::everything()});
    causes.back().mark.first_written_at = pg::clock_now();
  }
  for (const mart::Input& input : plan.inputs()) {
    if (input.source) continue;
    for (mart::PendingMark& cause :
         all_causes(mart::MartPlan{catalog::marts::require(input.id)}, snapshot)) {
      cause.dates = plan.dates_affected(input.id, cause.dates);
      causes.push_back(std::move(cause));
    }
  }
  return causes;
}

// A mart that cannot be analysed shows the dates of its marks as they are.
FirstTouches list_marks(TableId mart) {
  FirstTouches touches;
  for (const journal::Mark& mark :
       journal::read(mart, pg::HeldSnapshot::of_transaction()).pending) {
    for (const BusinessDate date : mark.dates().listed_dates()) {
      touches.try_emplace(date, mark.first_written_at);
    }
  }
  return touches;
}

struct Status {
  std::optional<std::string_view> strategy;
  std::optional<std::string> strategy_reason;
  FirstTouches pending;
  std::optional<std::string> problem;
};

Status status_of(const catalog::Mart& mart, bool with_strategy) {
  Status status;
  const std::optional<pg::Error> error = pg::attempt([&] {
    const mart::MartPlan plan{mart};
    if (with_strategy) {
      const std::vector<delta::TableCost> costs = delta::costs_of(plan);
      status.strategy = delta::strategy_of(plan, costs);
      status.strategy_reason = join(costs, " ", [](const auto& cost) { return cost.reason; });
    }
    status.pending = list_pending(plan, pg::HeldSnapshot::of_transaction());
    for (const TableId id : mart::with_upstream({mart.id})) {
      if (id != mart.id) mart::require_watched(mart::MartPlan{catalog::marts::require(id)});
    }
    mart::require_watched(plan);
  });
  if (!error) return status;
  status.problem = error->summary();
  if (status.pending.empty()) status.pending = list_marks(mart.id);
  return status;
}

std::string_view state_of(const catalog::Mart& mart, const Status& status) {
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

FirstTouches list_pending(const mart::MartPlan& plan, const pg::HeldSnapshot& snapshot) {
  const std::vector<mart::PendingMark> causes = all_causes(plan, snapshot);
  DateSet open;
  for (const mart::PendingMark& cause : causes) {
    if (!cause.dates.can_be_listed()) open.add(cause.dates);
  }
  DateSet present;
  if (plan.shape().date()) {
    plan.read_table(open, snapshot,
                    [&](TupleTableSlot& row) { present.add(plan.shape().date_of(row)); });
  }

  FirstTouches touches;
  for (const mart::PendingMark& cause : causes) {
    pg::check_for_interrupts();
    DateSet dates = cause.dates.can_be_listed() ? cause.dates : cause.dates.intersection(present);
    for (const DayRange range : cause.dates.ranges()) {
      if (is_finite(range.first)) dates.add(range.first);
    }
    if (dates.empty() && !cause.dates.empty()) dates.add(std::nullopt);
    for (const BusinessDate date : dates.listed_dates()) {
      pg::Instant& first = touches.try_emplace(date, cause.mark.first_written_at).first->second;
      first = std::min(first, cause.mark.first_written_at);
    }
  }
  return touches;
}

SQL_FUNCTION(mart_status) {
  const pg::RowWriter rows = call.rows();
  if (const std::optional<catalog::Mart> mart = readable_mart(call)) {
    Status status = status_of(*mart, true);
    if (const auto mismatch = catalog::installation::version_mismatch())
      status.problem = mismatch->summary();
    rows.add(state_of(*mart, status), status.strategy, status.strategy_reason,
             static_cast<std::int32_t>(status.pending.size()), status.problem);
  }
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
    for (const auto& [date, first_touched_at] : status_of(*mart, false).pending)
      rows.add(date, first_touched_at);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::run
