// live(): a mart's table, with what is pending or held worked in.  It writes nothing.

#include <algorithm>

#include "capture/batch.hpp"
#include "catalog/installation.hpp"
#include "delta/recompute.hpp"
#include "finality/date_states.hpp"
#include "finality/rules.hpp"
#include "mart/health.hpp"
#include "run/merge.hpp"

namespace late_arrival::run {
namespace {

// Whether the marks that the snapshot sees stand for all that has changed since the last run.
bool are_marks_complete(const mart::MartPlan& plan, const pg::HeldSnapshot& snapshot) {
  const auto is_being_written = [](const mart::Input& input) {
    return capture::is_being_written(input.id) || is_being_merged(input.table);
  };
  return catalog::installation::is_current() && catalog::installation::is_active() &&
         plan.polled_sources().empty() && std::ranges::none_of(plan.inputs(), is_being_written) &&
         !is_being_merged(plan.mart().table) && plan.is_subscribed() &&
         std::ranges::all_of(mart::watches_of(plan), &capture::Watch::is_sound) &&
         (!IsolationUsesXactSnapshot() || catalog::marts::had_query(plan.mart(), snapshot));
}

void add_live_rows(const mart::MartPlan& plan, const pg::HeldSnapshot& snapshot,
                   const pg::RowHandler& on_row) {
  const DateSet all = DateSet::everything();
  const DateSet kept = finality::Rules{plan}.unretired(all);
  if (!are_marks_complete(plan, snapshot)) {
    plan.read_table(all.without(kept), snapshot, on_row);
    plan.compute(kept, snapshot, on_row);
    return;
  }

  const mart::PendingWork work = mart::pending_work(plan, snapshot);
  DateSet whole;
  for (const auto& [date, state] : finality::load_states(plan.mart().id, kept, snapshot)) {
    if (state.hold || state.is_unpublished) whole.add(date);
  }
  if (work.empty() && whole.empty()) return plan.read_table(all, snapshot, on_row);

  delta::Recomputation recomputation{plan, work, {kept}, snapshot};
  const mart::RowChanges& changes = recomputation.changes();
  whole.add(recomputation.whole_dates());
  whole.add(changes.dates_lacking_rows());

  const int width = static_cast<int>(plan.shape().columns().size());
  const auto address_of = [&](const TupleTableSlot& row) {
    const auto* place = reinterpret_cast<ItemPointer>(DatumGetPointer(row.tts_values[width + 1]));
    return std::tuple{DatumGetObjectId(row.tts_values[width]), ItemPointerGetBlockNumber(place),
                      ItemPointerGetOffsetNumber(place)};
  };
  std::vector<std::tuple<Oid, BlockNumber, OffsetNumber>> superseded;
  changes.published().for_each([&](TupleTableSlot& row) { superseded.push_back(address_of(row)); });
  std::ranges::sort(superseded);

  plan.read_table(all.without(whole), snapshot, [&](TupleTableSlot& row) {
    if (!std::ranges::binary_search(superseded, address_of(row))) on_row(row);
  });
  changes.after().for_each([&](TupleTableSlot& row) {
    if (!whole.contains(plan.shape().date_of(row))) on_row(row);
  });
  recomputation.rows_on(whole, on_row);
}

}  // namespace

SQL_FUNCTION(live) {
  const mart::MartPlan plan{catalog::marts::require_readable(call.table_of_row_type(0))};
  plan.require_privileges();
  const pg::RowWriter rows = call.rows();
  const std::vector<pg::TableColumn>& columns = plan.shape().columns();
  pg::RowValues values(rows.columns()->natts);
  add_live_rows(plan, pg::HeldSnapshot::of_transaction(), [&](TupleTableSlot& row) {
    for (int i = 0; i < std::ssize(columns); ++i)
      values[columns[i].number - 1] = pg::value_of(row, i);
    rows.add_row(values);
  });
  return pg::kVoid;
}

}  // namespace late_arrival::run
