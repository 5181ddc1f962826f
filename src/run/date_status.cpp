// What the views "date_status" and "control_totals" show.  Dates that are pending are checked now;
// the others were checked by the run that last recomputed them.

#include <algorithm>
#include <boost/container/flat_set.hpp>

#include "finality/date_states.hpp"
#include "finality/rules.hpp"
#include "finality/settlements.hpp"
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

DateSet dates_to_decide(TableId mart, const finality::DateStates& states,
                        const pg::HeldSnapshot& snapshot) {
  return finality::undecided_dates(mart, DateSet::everything(), finality::held_among(states),
                                   snapshot);
}

// A date is listed for its state, a pending change or a control total, even if the table lacks it.
void add_dates_without_rows(TableId mart, const finality::DateStates& states, const DateSet& held,
                            const FirstTouches& pending, const pg::HeldSnapshot& snapshot,
                            boost::container::flat_set<BusinessDate>& dates) {
  for (const BusinessDate date : held.listed_dates()) dates.insert(date);
  for (const auto& [date, state] : states) dates.insert(date);
  for (const auto& [date, since] : pending) dates.insert(date);
  for (const Day date : finality::expected_dates(mart, snapshot)) dates.insert(date);
}

void add_statuses(const mart::MartPlan& plan, const FirstTouches& pending,
                  const pg::RowWriter& rows) {
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const finality::Rules rules{plan};
  const finality::DateStates states =
      finality::load_states(plan.mart().id, DateSet::everything(), snapshot);
  const DateSet stale = rules.unretired(mart::pending_work(plan, snapshot).dates);
  const finality::Totals fresh = check_now(plan, stale, snapshot);

  boost::container::flat_set<BusinessDate> dates;
  plan.read_table(DateSet::everything(), snapshot,
                  [&](TupleTableSlot& row) { dates.insert(plan.shape().date_of(row)); });
  const DateSet held = dates_to_decide(plan.mart().id, states, snapshot);
  add_dates_without_rows(plan.mart().id, states, held, pending, snapshot, dates);

  const catalog::Policy& policy = rules.policy();
  const Day today = plan.shape().today();
  for (const BusinessDate date : dates) {
    const auto stored = date ? states.find(*date) : states.end();
    finality::DateState state = stored != states.end() ? stored->second : finality::DateState{};
    if (date && stale.contains(date))
      state.is_complete = fresh.is_complete(*date, policy.options.expected_scopes);
    std::string_view status = state.is_complete ? "complete" : "provisional";
    if (rules.is_final(date, today) && !state.is_unpublished) status = "final";
    rows.add(date, status, pending.contains(date), held.contains(date));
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

// For a mart with a locked table.  The status is NULL, since it depends on the mart's query, which
// cannot be analysed now.
void add_stored_statuses(const catalog::Mart& mart, const FirstTouches& pending, Survey& survey,
                         const pg::RowWriter& rows) {
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const finality::DateStates states =
      finality::load_states(mart.id, DateSet::everything(), snapshot);
  boost::container::flat_set<BusinessDate> dates;
  survey.unless_locked([&] {
    if (!mart.config.date_column) return;
    const mart::Shape shape{mart};
    const pg::AsRole role{pg::owner_of(mart.table), mart.config.time_zone};
    for (const pg::Row& row :
         pg::execute(fmt::format("SELECT DISTINCT {} FROM {}", pg::quoted(*mart.config.date_column),
                                 pg::name_of(mart.table).sql())))
      dates.insert(shape.date_of(row.get<pg::Value>(0)));
  });
  const DateSet held = dates_to_decide(mart.id, states, snapshot);
  add_dates_without_rows(mart.id, states, held, pending, snapshot, dates);
  for (const BusinessDate date : dates)
    rows.add(date, std::optional<std::string>{}, pending.contains(date), held.contains(date));
}

// For a mart with a locked table.  The last run's results still hold if nothing is pending.
// Otherwise only the expected totals are shown.
void add_stored_totals(TableId mart, bool is_current, const pg::RowWriter& rows) {
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const DateSet all = DateSet::everything();
  if (is_current) {
    for (const finality::CheckedTotal& total : finality::load_checked_totals(mart, all, snapshot))
      rows.add(total.date, total.scope, total.expected, total.actual, total.matches);
    return;
  }
  for (const finality::Expectation& stated : finality::load_expectations(mart, all, snapshot))
    rows.add(stated.date, stated.scope, stated.totals, pg::Value{JSONBOID}, std::optional<bool>{});
}

// One broken or locked mart must not hide the others.  Gives false if it is locked.
bool add_if_sound(const catalog::Mart& mart, Survey& survey,
                  const std::function<void(const mart::MartPlan&)>& add) {
  std::optional<pg::Error> error;
  if (!survey.unless_locked([&] { error = pg::attempt([&] { add(mart::MartPlan{mart}); }); })) {
    pg::report(WARNING, fmt::format("a table of mart \"{}\" is locked", mart.name),
               "What cannot be told without it is NULL.");
    return false;
  }
  if (error) {
    pg::report(WARNING, fmt::format("skipping mart \"{}\", whose query cannot run", mart.name), {},
               "See last_error in late_arrival.marts.");
  }
  return true;
}

}  // namespace

SQL_FUNCTION(date_statuses) {
  const pg::RowWriter rows = call.rows();
  const std::optional<catalog::Mart> mart = readable_mart(call);
  if (!mart) return pg::kVoid;
  Survey& survey = Survey::of(call);
  const FirstTouches pending = survey.status_of(*mart).pending;
  if (!add_if_sound(*mart, survey, [&](const auto& plan) { add_statuses(plan, pending, rows); }))
    add_stored_statuses(*mart, pending, survey, rows);
  return pg::kVoid;
}

SQL_FUNCTION(checked_totals) {
  const pg::RowWriter rows = call.rows();
  const std::optional<catalog::Mart> mart = readable_mart(call);
  if (!mart || !finality::has_expectations(mart->id)) return pg::kVoid;
  Survey& survey = Survey::of(call);
  if (!add_if_sound(*mart, survey, [&](const auto& plan) { add_totals(plan, rows); }))
    add_stored_totals(mart->id, survey.status_of(*mart).pending.empty(), rows);
  return pg::kVoid;
}

}  // namespace late_arrival::run
