// What the views "date_status" and "control_totals" show.  Dates that are pending are checked now;
// the others were checked by the run that last recomputed them.

#include <algorithm>
#include <boost/container/flat_set.hpp>

#include "finality/date_states.hpp"
#include "finality/rules.hpp"
#include "finality/totals.hpp"
#include "mart/pending.hpp"
#include "run/status.hpp"

namespace late_arrival::run {
namespace {

finality::Totals check_now(const mart::MartPlan& plan, const DateSet& dates,
                           const pg::HeldSnapshot& snapshot) {
  finality::Totals totals{plan, dates, snapshot};
  if (!totals.dates().empty())
    plan.compute(totals.dates(), snapshot, [&](TupleTableSlot& row) { totals.add(row); });
  return totals;
}

void add_statuses(const mart::MartPlan& plan, const pg::RowWriter& rows) {
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const finality::Rules rules{plan};
  const finality::DateStates states =
      finality::load_states(plan.mart().id, DateSet::everything(), snapshot);
  const DateSet stale = rules.unretired(mart::pending_work(plan, snapshot).dates);
  const finality::Totals fresh = check_now(plan, stale, snapshot);
  const FirstTouches pending = list_pending(plan, snapshot);

  boost::container::flat_set<BusinessDate> dates;
  plan.read_table(DateSet::everything(), snapshot,
                  [&](TupleTableSlot& row) { dates.insert(plan.shape().date_of(row)); });
  for (const auto& [date, state] : states) dates.insert(date);
  for (const auto& [date, since] : pending) dates.insert(date);
  for (const Day date : finality::expected_dates(plan.mart().id, snapshot)) dates.insert(date);

  const catalog::Policy& policy = rules.policy();
  const Day today = plan.shape().today();
  for (const BusinessDate date : dates) {
    const auto stored = date ? states.find(*date) : states.end();
    finality::DateState state = stored != states.end() ? stored->second : finality::DateState{};
    if (date && stale.contains(date))
      state.is_complete = fresh.is_complete(*date, policy.options.expected_scopes);
    std::string_view status = state.is_complete ? "complete" : "provisional";
    if (rules.is_final(date, today) && !state.is_unpublished) status = "final";
    rows.add(date, status, pending.contains(date), state.hold.has_value());
  }
}

void add_totals(const mart::MartPlan& plan, const pg::RowWriter& rows) {
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const DateSet stale = finality::Rules{plan}.unretired(mart::pending_work(plan, snapshot).dates);
  const auto add = [&](const finality::CheckedTotal& total) {
    rows.add(total.date, total.scope, total.expected, total.actual, total.matches);
  };
  std::ranges::for_each(check_now(plan, stale, snapshot).results(), add);
  for (const finality::CheckedTotal& total :
       finality::load_checked_totals(plan.mart().id, DateSet::everything(), snapshot)) {
    if (!stale.contains(total.date)) add(total);
  }
}

// One broken mart must not hide the others.
void add_if_sound(pg::Call& call, const catalog::Mart& mart,
                  void (*add)(const mart::MartPlan&, const pg::RowWriter&)) {
  const pg::RowWriter rows = call.rows();
  const std::optional<pg::Error> error = pg::attempt([&] { add(mart::MartPlan{mart}, rows); });
  if (!error) return;
  pg::report(WARNING, fmt::format("skipping mart \"{}\", whose query cannot run", mart.name), {},
             "See last_error in late_arrival.marts.");
}

}  // namespace

SQL_FUNCTION(date_statuses) {
  const std::optional<catalog::Mart> mart = readable_mart(call);
  if (mart) {
    add_if_sound(call, *mart, add_statuses);
  } else {
    call.rows();
  }
  return pg::kVoid;
}

SQL_FUNCTION(checked_totals) {
  const std::optional<catalog::Mart> mart = readable_mart(call);
  if (mart && finality::has_expectations(mart->id)) {
    add_if_sound(call, *mart, add_totals);
  } else {
    call.rows();
  }
  return pg::kVoid;
}

}  // namespace late_arrival::run
