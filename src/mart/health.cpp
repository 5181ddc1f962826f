#include "mart/health.hpp"

#include <algorithm>
#include <set>

#include "audit/alerts.hpp"

namespace late_arrival::mart {
namespace {

// A mart above may be reached by many ways.
void alert_with_readers(const catalog::Mart& mart, const std::string& problem,
                        std::set<TableId>& seen) {
  if (!seen.insert(mart.id).second) return;
  pg::call(check_stack_depth);
  audit::raise_once({"broken", mart.id, problem});
  for (const TableId id : catalog::marts::readers_of(mart.id)) {
    if (const std::optional<catalog::Mart> above = catalog::marts::find(id)) {
      const std::string why = fmt::format("It reads mart \"{}\", which is broken.", mart.name);
      alert_with_readers(*above, broken(*above, why).summary(), seen);
    }
  }
}

}  // namespace

std::vector<capture::Watch> watches_of(const MartPlan& plan) {
  std::vector<capture::Watch> watches{capture::Watch{plan.mart()}};
  for (const Input& input : plan.inputs()) {
    if (input.source) watches.emplace_back(*input.source);
  }
  return watches;
}

void require_no_fault(const catalog::Mart& mart, const std::optional<std::string>& fault) {
  if (!fault) return;
  throw broken(mart, *fault,
               "Enable the trigger, or repeat the call to late_arrival.track or "
               "late_arrival.create_mart.");
}

void require_watched(const MartPlan& plan) {
  for (const Leaf& leaf : plan.leaves()) {
    if (!leaf.input) capture::require_watchable(leaf.scan.table);
  }
  for (const capture::Watch& watch : watches_of(plan)) require_no_fault(plan.mart(), watch.fault());
}

bool has_drifted(const MartPlan& plan) {
  return !plan.is_subscribed() ||
         std::ranges::any_of(watches_of(plan), &capture::Watch::has_drifted);
}

std::optional<std::string> problem_of(const catalog::Mart& mart) {
  const std::optional<pg::Error> error = pg::attempt([&] { require_watched(MartPlan{mart}); });
  if (!error) return std::nullopt;
  return error->summary();
}

void alert_broken(const catalog::Mart& mart, const std::string& problem) {
  std::set<TableId> seen;
  alert_with_readers(mart, problem, seen);
}

void alert_if_broken(TableId mart) {
  const std::optional<catalog::Mart> found = catalog::marts::find(mart);
  if (!found) return;
  if (const std::optional<std::string> problem = problem_of(*found)) alert_broken(*found, *problem);
}

}  // namespace late_arrival::mart
