#include "finality/rules.hpp"

#include <algorithm>

#include "catalog/tables.hpp"
#include "finality/date_states.hpp"

namespace late_arrival::finality {
namespace {

DateSet dates_before(const mart::MartPlan& plan, TableId source, Day boundary) {
  return plan.dates_affected(source, DateSet{DayRange{kOpenStart, boundary - 1}});
}

// For a mart in which the source's rows before some day and those after it may feed the same dates,
// and not just the dates around that day.
std::string why_all_rows_are_needed(const mart::MartPlan& plan, TableId source) {
  if (!plan.shape().date()) return "It has no date column, so any of its figures may need them.";
  bool looks_ahead = false;
  for (const mart::Leaf& leaf : plan.leaves()) {
    if (!leaf.input || leaf.input->id != source) continue;
    if (!leaf.map) {
      return "Its query does not show which of its dates those rows feed, as when the date comes "
             "from another table or from an expression such as make_date.";
    }
    if (!leaf.is_proved())
      return fmt::format("Any of its dates may need those rows, because {}.", leaf.obstacle);
    looks_ahead |= leaf.map->looks_ahead_without_bound();
  }
  return looks_ahead ? "Its earlier figures are computed from later rows too."
                     : "Its later figures are computed from earlier rows too.";
}

}  // namespace

Rules::Rules(const mart::MartPlan& plan)
    : plan_{plan}, policy_{catalog::policies::of_mart(plan.mart().id)} {
  for (const mart::Input& input : plan.inputs()) {
    const Day boundary = input.source ? catalog::policies::retired_before(input.id) : kOpenStart;
    if (boundary == kOpenStart) continue;
    // A view may have been replaced since the boundary was checked.
    require_retirable(plan, input.id, boundary);
    const std::vector<DayRange> retired = dates_before(plan, input.id, boundary).ranges();
    if (!retired.empty()) first_kept_ = std::max(first_kept_, retired.back().last + 1);
  }
}

const MartPeriods& Rules::periods() const {
  if (!periods_) periods_.emplace(plan_, policy_.options.period);
  return *periods_;
}

// Overlap is ignored here.  If the query ends its days at 04:00, 31 March is also fed by the early
// hours of 1 April, but a person who closes through 31 March means that date to be closed.
Day Rules::period_end(Day date) const {
  return periods().last_day_feeding(date, Overlap::is_ignored);
}

// A declared period is only an upper bound on the length.  So look in the mart's table, and among
// its deferred dates, for the last date that began on or before `day`.
Day Rules::first_date_from(Day day) const {
  if (!is_finite(day)) return day;
  if (const Day holder = date_holding(day); holder != day) return std::min(holder, day);

  const DayRange candidates{periods().earliest_declared_start_for(day), day};
  if (candidates.first == day) return day;
  DateSet dates = deferred_dates(plan_.mart().id, candidates);
  plan_.read_table(DateSet{candidates}, pg::HeldSnapshot::of_transaction(),
                   [&](TupleTableSlot& row) { dates.add(plan_.shape().date_of(row)); });
  const std::vector<Day> lasts = dates.lasts();
  return !lasts.empty() && period_end(lasts.back()) >= day ? lasts.back() : day;
}

void Rules::warn_if_periods_in_doubt() const {
  if (!policy_.finality.applies()) return;
  const std::optional<std::string>& table = periods().table_in_doubt();
  if (!table) return;
  pg::report(
      WARNING,
      fmt::format("dates of mart \"{}\" may become final while rows for them still arrive",
                  plan_.mart().name),
      fmt::format("Its query does not show the last day of \"{}\" that can feed a date.", *table),
      "Tell create_mart how long a date lasts, as in period => '1 month' or period => '1 day'.");
}

// A period never ends before its date.  So the cheap test of the date comes first, and open dates
// never need the periods worked out.
bool Rules::is_closed(Day date) const {
  return policy_.finality.is_closed(date) && policy_.finality.is_closed(period_end(date));
}

bool Rules::is_past_horizon(Day date, Day today) const {
  const Finality& finality = policy_.finality;
  return finality.is_past_horizon(date, today) &&
         finality.is_past_horizon(periods().last_day_feeding(date, Overlap::counts), today);
}

DateSet Rules::unretired(const DateSet& dates) const {
  DateSet kept{DayRange{first_kept_, kOpenEnd}};
  kept.add(std::nullopt);
  return dates.intersection(kept);
}

DayRange mart_dates_in(const catalog::Mart& mart, DayRange days) {
  pg::attempt([&] {
    const mart::MartPlan plan{mart};
    days.first = Rules{plan}.first_date_from(days.first);
  });
  return days;
}

void require_retirable(const mart::MartPlan& plan, TableId source, Day before) {
  const DateSet kept = plan.dates_affected(source, DateSet{DayRange{before, kOpenEnd}});
  const DateSet shared = dates_before(plan, source, before).intersection(kept);
  if (shared.empty()) return;

  const bool is_one_period = shared.can_be_listed() && !shared.has_undated();
  throw pg::Error{
      ERRCODE_INVALID_PARAMETER_VALUE,
      fmt::format(R"(mart "{}" cannot do without the rows of "{}" before {})", plan.mart().name,
                  catalog::tables::name_of(source).name, pg::to_text(before))}
      .detail(is_one_period
                  ? fmt::format("Its date {} is computed from rows on both sides of that day.",
                                pg::to_text(shared.ranges().front().first))
                  : why_all_rows_are_needed(plan, source))
      .hint(
          is_one_period
              ? "Retire before the first day of one of its periods, or build it over a daily mart."
              : "Build it over a daily mart, which keeps the retired figures.");
}

}  // namespace late_arrival::finality
