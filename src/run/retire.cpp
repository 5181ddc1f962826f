// retire(): letting a source's old rows be purged while its marts keep their figures.

#include "audit/alerts.hpp"
#include "catalog/installation.hpp"
#include "finality/date_states.hpp"
#include "finality/settlements.hpp"
#include "mart/health.hpp"
#include "run/deciding.hpp"
#include "update/resume.hpp"

namespace late_arrival::run {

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
    const finality::DateStates states =
        finality::load_states(id, retired, pg::HeldSnapshot::latest());
    DateSet waiting = finality::undecided_dates(id, retired, finality::held_among(states),
                                                pg::HeldSnapshot::latest());
    for (const auto& [date, state] : states) {
      if (state.is_unpublished) waiting.add(date);
      if (state.hold == finality::Hold::partition) waiting = waiting.without(DateSet{date});
    }
    for (const BusinessDate date : waiting.listed_dates()) {
      audit::raise(
          {"retired", id,
           fmt::format("a difference on {} is left out of mart \"{}\", because the date is retired",
                       pg::to_text(date.value()), plan.mart().name),
           date});
    }
    finality::forget_dates(id, retired);
    finality::forget_settlements(id, retired);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::run
