// Decisions about final figures: close_period(), reopen(), release() and retire().

#include <map>

#include "audit/alerts.hpp"
#include "catalog/installation.hpp"
#include "finality/alerts.hpp"
#include "finality/date_states.hpp"
#include "finality/rules.hpp"
#include "finality/stored_totals.hpp"
#include "journal/journal.hpp"
#include "mart/health.hpp"
#include "mart/plan.hpp"
#include "run/run.hpp"
#include "update/resume.hpp"

namespace late_arrival::run {
namespace {

catalog::Mart mart_to_decide_on(const pg::Call& call, const char* function) {
  catalog::installation::require_ready(function);
  const TableId id = catalog::marts::require_own_dated(call.required<Oid>(0)).id;
  update::resume();
  lock_runnable({id});
  return catalog::marts::require(id);
}

void catch_up(const catalog::Mart& mart, const char* function) {
  for (const catalog::Mart& due : lock_runnable({mart.id}))
    reconcile(due, {fmt::format("before {}", function)});
}

Day finite_day(const pg::Call& call, int position) {
  const auto day = call.required<Day>(position);
  if (is_finite(day)) return day;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("date {} is not a day", pg::to_text(day))}
      .hint("Give a finite date.");
}

std::string reason_from(const pg::Call& call, int position, const catalog::Mart& mart) {
  const std::optional<std::string> reason = call.optional<std::string>(position);
  if (reason && reason->find_first_not_of(" \t\r\n") != std::string::npos) return *reason;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("changing final figures of mart \"{}\" needs a reason", mart.name)}
      .hint("Say why; it is kept in late_arrival.runs.");
}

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

}  // namespace

// A write that the run here does not see finds the date closed, whenever it was made.
SQL_FUNCTION(close_period) {
  const Day through = finite_day(call, 1);
  const auto force = call.required<bool>(3);
  const catalog::Mart mart = mart_to_decide_on(call, "late_arrival.close_period()");
  catalog::Policy policy = catalog::policies::of_mart(mart.id);
  if (policy.finality.is_closed(through)) {
    pg::report(NOTICE, fmt::format("mart \"{}\" is already closed through {}", mart.name,
                                   pg::to_text(policy.finality.closed_through)));
    return pg::kVoid;
  }

  catch_up(mart, "close_period");
  const mart::MartPlan plan{mart};
  if (!force) require_ready_to_close(plan, through);
  policy.finality.closed_through = through;
  catalog::policies::save(mart.id, policy);
  record_decision(mart,
                  {call.optional<std::string>(2), {}, audit::Action::close, {kOpenStart, through}});
  finality::Rules{plan}.warn_if_periods_in_doubt();

  // What force left unpublished is held from now on.
  const DateSet deferred = finality::deferred_dates(mart.id, {kOpenStart, through});
  if (deferred != finality::held_dates(mart.id, {kOpenStart, through})) {
    journal::touch_mart(mart.id, ChangeKind::recheck, deferred);
    reconcile(mart, {"after close_period"});
  }
  finality::alert_final_mismatches(plan, pg::clock_now());
  return pg::kVoid;
}

SQL_FUNCTION(reopen) {
  const Day from = finite_day(call, 1);
  const catalog::Mart mart = mart_to_decide_on(call, "late_arrival.reopen()");
  const std::string reason = reason_from(call, 2, mart);
  const mart::MartPlan plan{mart};
  const finality::Rules rules{plan};
  DateSet reopened;
  for (const BusinessDate date : finality::held_dates(mart.id, kAllDays).listed_dates()) {
    if (date && rules.periods().last_day_feeding(*date, Overlap::counts) >= from)
      reopened.add(date);
  }
  // The remnants of a period that reopens come with it.
  reopened.add(finality::held_dates(mart.id, {rules.first_date_from(from), kOpenEnd}));

  catalog::Policy policy = catalog::policies::of_mart(mart.id);
  policy.finality.reopen(from, plan.shape().today());
  catalog::policies::save(mart.id, policy);
  record_decision(mart, {reason, {}, audit::Action::reopen, {from, kOpenEnd}});
  journal::touch_mart(mart.id, ChangeKind::recheck, reopened);
  return pg::kVoid;
}

SQL_FUNCTION(release) {
  const DayRange days = call.days(1, 2);
  const catalog::Mart mart = mart_to_decide_on(call, "late_arrival.release()");
  const std::string reason = reason_from(call, 3, mart);
  catch_up(mart, "release");
  add_summary(call.rows(), mart, reconcile(mart, {reason, {}, audit::Action::release, days}));
  return pg::kVoid;
}

SQL_FUNCTION(retire) {
  catalog::installation::require_ready("late_arrival.retire()");
  const auto table = call.required<Oid>(0);
  const Day before = finite_day(call, 1);
  pg::require_ownership(table);
  const catalog::Source source = catalog::sources::require_tracked(table);
  update::resume();

  // Every mart must have its figures before the rows may go, whoever owns it.
  const std::vector<TableId> readers = catalog::marts::readers_of(source.id);
  mart::lock_marts(readers);
  for (const TableId id : readers) {
    const catalog::Mart mart = catalog::marts::require(id);
    const mart::MartPlan plan{mart};
    finality::require_retirable(plan, source.id, before);
    mart::require_watched(plan);
    plan.errors().guard([&] { reconcile(mart, {"before retire"}); });
  }

  catalog::policies::retire(source.id, before);
  for (const TableId id : readers) {
    const mart::MartPlan plan{catalog::marts::require(id)};
    const DateSet retired = finality::Rules{plan}.retired();
    const DateSet waiting = finality::deferred_dates(id, kAllDays).intersection(retired);
    for (const auto& [date, state] :
         finality::load_states(id, waiting, pg::HeldSnapshot::latest())) {
      if (state.hold == finality::Hold::partition) continue;
      audit::raise(
          {"retired", id,
           fmt::format("a difference on {} is left out of mart \"{}\", because the date is retired",
                       pg::to_text(date), plan.mart().name),
           date});
    }
    finality::forget_dates(id, retired);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::run
