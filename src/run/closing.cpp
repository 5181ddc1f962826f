// Which dates are final, and who says so: close_period(), close_all(), reopen() and
// set_approvers().

#include <map>

#include "catalog/approvers.hpp"
#include "catalog/installation.hpp"
#include "finality/alerts.hpp"
#include "finality/date_states.hpp"
#include "finality/settlements.hpp"
#include "finality/stored_totals.hpp"
#include "journal/journal.hpp"
#include "run/deciding.hpp"

namespace late_arrival::run {
namespace {

void require_ready_to_close(const mart::MartPlan& plan, Day through) {
  const finality::Rules rules{plan};
  const TableId mart = plan.mart().id;
  std::map<Day, const char*> obstacles;
  for (const auto& [date, state] : finality::load_states(
           mart, DateSet{DayRange{kOpenStart, through}}, pg::HeldSnapshot::latest())) {
    if (state.is_unpublished) obstacles[date] = "is not published";
  }
  for (const Day date : finality::mismatched_dates(mart, through)) {
    obstacles[date] = "has a control total that does not match";
  }
  for (const auto& [date, obstacle] : obstacles) {
    if (rules.is_closed(date) || rules.is_retired(date) || rules.period_end(date) > through)
      continue;
    throw pg::Error{
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        fmt::format("cannot close mart \"{}\" through {}", plan.mart().name, pg::to_text(through))}
        .detail(fmt::format("{} {}.", pg::to_text(date), obstacle))
        .hint("See late_arrival.control_totals, or pass force => true.");
  }
}

bool is_closed_already(const catalog::Mart& mart, Day through) {
  const Finality finality = catalog::policies::of_mart(mart.id).finality;
  if (!finality.is_closed_through(through)) return false;
  pg::report(NOTICE, fmt::format("mart \"{}\" is already closed through {}", mart.name,
                                 pg::to_text(finality.closed.lasts().front())));
  return true;
}

void close_mart(const SharedSnapshot& runs, const catalog::Mart& mart, Day through,
                const std::optional<std::string>& reason, bool force) {
  const mart::MartPlan plan{mart};
  if (!force) require_ready_to_close(plan, through);
  catalog::Policy policy = catalog::policies::of_mart(mart.id);
  policy.finality.close(through);
  catalog::policies::save(mart.id, policy);
  record_close(plan, through, reason);
  finality::Rules{plan}.warn_if_periods_in_doubt();

  // With force, unpublished dates may have been closed.  Their differences must now be held, which
  // takes another run.
  const DateSet deferred = finality::deferred_dates(mart.id, {kOpenStart, through});
  if (deferred != finality::held_dates(mart.id, {kOpenStart, through})) {
    journal::touch_mart(mart.id, ChangeKind::recheck, deferred);
    runs.reconcile(mart, {"after close_period"});
  }
  finality::alert_final_mismatches(plan, pg::clock_now());
}

// Closing does not block writers.  A write that the shared snapshot does not see is found by a
// later run, and is then held, even if it was made before the close.
Datum close_marts(const pg::Call& call, const std::vector<Oid>& tables, std::string_view function) {
  const Day through = finite_day(call, 1);
  const auto force = call.required<bool>(3);
  std::vector<catalog::Mart> marts;
  for (const Oid table : tables) {
    if (std::ranges::count(marts, table, &catalog::Mart::table) == 0)
      marts.push_back(require_decidable(table));
  }
  std::vector<catalog::Mart> locked = lock_to_decide(marts);
  std::erase_if(marts, [&](const catalog::Mart& mart) { return is_closed_already(mart, through); });
  if (marts.empty()) return pg::kVoid;

  const SharedSnapshot runs{std::move(locked)};
  runs.catch_up(function);
  for (const catalog::Mart& mart : marts)
    close_mart(runs, catalog::marts::require(mart.id), through, call.optional<std::string>(2),
               force);
  return pg::kVoid;
}

std::vector<Oid> without_nulls(const std::vector<std::optional<Oid>>& given, const char* argument) {
  std::vector<Oid> oids;
  for (const std::optional<Oid> oid : given) {
    if (!oid) {
      throw pg::Error{ERRCODE_NULL_VALUE_NOT_ALLOWED,
                      fmt::format("\"{}\" must not have a NULL", argument)}
          .hint("Leave it out of the array.");
    }
    oids.push_back(*oid);
  }
  return oids;
}

// Those of `dates` whose periods include one of the days.  That covers a period's "remnants" too:
// rows that an earlier query, with shorter periods, left on dates inside it.
DateSet dates_fed_by(const finality::Rules& rules, const DateSet& dates, DayRange days) {
  DateSet fed = dates.intersection(DateSet{DayRange{rules.first_date_from(days.first), days.last}});
  for (const BusinessDate date : dates.listed_dates()) {
    if (date && *date <= days.last &&
        rules.periods().last_day_feeding(*date, Overlap::counts) >= days.first)
      fed.add(date);
  }
  return fed;
}

}  // namespace

SQL_FUNCTION(close_period) {
  catalog::installation::require_ready("late_arrival.close_period()");
  return close_marts(call, {call.required<Oid>(0)}, "close_period");
}

SQL_FUNCTION(close_all) {
  catalog::installation::require_ready("late_arrival.close_all()");
  const auto given = call.required<std::vector<std::optional<Oid>>>(0);
  if (given.empty()) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, "there are no marts to close"}.hint(
        "Name them as in '{sales_daily, sales_monthly}'.");
  }
  return close_marts(call, without_nulls(given, "marts"), "close_all");
}

SQL_FUNCTION(reopen) {
  catalog::installation::require_ready("late_arrival.reopen()");
  finite_day(call, 1);
  const DayRange given = call.days(1, 3);
  const catalog::Mart named = require_decidable(call.required<Oid>(0));
  const std::string reason = reason_from(call, 2, named);
  lock_to_decide({named});
  const mart::MartPlan plan{catalog::marts::require(named.id)};
  const TableId mart = named.id;

  // Whether a period is closed depends on its last day, so the range is extended to that day.
  DayRange days = given;
  const finality::Rules before{plan};
  if (is_finite(days.last))
    days.last = std::max(days.last, before.period_end(before.first_date_from(days.last)));
  catalog::Policy policy = before.policy();
  policy.finality.reopen(days, plan.shape().today());
  catalog::policies::save(mart, policy);

  const finality::Rules rules{plan};
  DateSet waiting = finality::held_dates(mart, kAllDays);
  const DateSet settled =
      finality::settled_dates(mart, DateSet::everything(), pg::HeldSnapshot::latest());
  waiting.add(settled);
  const DateSet reopened = dates_fed_by(rules, waiting, days);
  const audit::Adjustments adjustments;
  finality::Reversal{mart, reopened.intersection(settled), {}}.apply(plan, rules, adjustments);
  audit::record(plan.mart(), {.reason = reason, .action = audit::Action::reopen, .days = given},
                {.adjustments = &adjustments});
  journal::touch_mart(mart, ChangeKind::recheck, reopened);
  return pg::kVoid;
}

SQL_FUNCTION(set_approvers) {
  catalog::installation::require_ready("late_arrival.set_approvers()");
  const catalog::Mart mart = require_decidable(call.required<Oid>(0));
  std::vector<Oid> roles = without_nulls(
      call.optional<std::vector<std::optional<Oid>>>(1).value_or(std::vector<std::optional<Oid>>{}),
      "approvers");
  std::ranges::sort(roles);
  roles.erase(std::unique(roles.begin(), roles.end()), roles.end());
  std::vector<std::string> names;
  for (const Oid role : roles) {
    names.emplace_back(pg::call(GetUserNameFromId, role, false));
    if (role != pg::owner_of(mart.table)) continue;
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("owner of mart \"{}\" cannot be one of its approvers", mart.name)}
        .hint("Name other roles, or none to let the owner decide.");
  }

  lock_to_decide({mart});
  if (catalog::approvers::of_mart(mart.id) == roles) return pg::kVoid;
  catalog::approvers::save(mart.id, roles);
  audit::record(mart, {.action = audit::Action::set_approvers,
                       .details = pg::json_object({{"approvers", pg::to_value(names)}})});
  return pg::kVoid;
}

}  // namespace late_arrival::run
