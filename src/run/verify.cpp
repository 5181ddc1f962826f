// verify(): compares a mart with its own query, run from scratch.  It writes nothing.

#include "capture/poll.hpp"
#include "finality/date_states.hpp"
#include "finality/rules.hpp"
#include "mart/comparison.hpp"
#include "mart/health.hpp"
#include "mart/pending.hpp"
#include "pg/query.hpp"
#include "run/table_ages.hpp"

namespace late_arrival::run {

SQL_FUNCTION(verify) {
  const mart::MartPlan plan{catalog::marts::require_readable(call.required<Oid>(0))};
  mart::require_watched(plan);
  TableAges{plan}.lock_partitions();
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  DateSet excused = mart::pending_work(plan, snapshot).dates;
  for (const auto& [date, state] :
       finality::load_states(plan.mart().id, DateSet::everything(), snapshot)) {
    if (state.hold || state.is_unpublished) excused.add(date);
  }
  for (const catalog::Source& source : plan.polled_sources()) {
    DateSet changed;
    plan.errors().guard([&] { changed = capture::peek(source, plan.mart().id); });
    if (!changed.empty()) excused.add(plan.dates_affected(source.id, changed));
  }
  const DateSet dates = finality::Rules{plan}.unretired(DateSet::everything());

  const pg::RowWriter rows = call.rows();
  const mart::Shape& shape = plan.shape();
  mart::Progress progress{plan.mart().id};
  mart::Comparison comparison{plan, dates, snapshot, progress};
  plan.compute(dates, snapshot, [&](TupleTableSlot& row) { comparison.add_actual(row); });
  comparison.for_each_change([&](const mart::Change& change) {
    if (excused.contains(change.date)) return;
    rows.add(change.date, shape.grain_of(change.either()), shape.measures_of(change.published),
             shape.measures_of(change.actual));
  });
  return pg::kVoid;
}

}  // namespace late_arrival::run
