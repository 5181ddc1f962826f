#include "capture/attached_rows.hpp"

#include "capture/layout.hpp"

namespace late_arrival::capture {

// ATTACH does not wait for runs, and the new partition is visible even to older snapshots.  So a
// run in progress may read these rows from the table, and must not get them again from the copies.
// The marks record when each mart last ran, so that it can tell: see journal::Readers.
AttachedRows::AttachedRows(TableId source) : tally_{source} {
  journal::Readers& readers = tally_.readers.emplace();
  for (const auto& consumer :
       catalog::consumers::positions_on(source, pg::HeldSnapshot::latest())) {
    readers.ids.push_back(consumer.id);
    readers.ran_at.push_back(consumer.last_run_at);
  }
}

bool AttachedRows::mark(const pg::OpenTable& partition) {
  const std::shared_ptr<const Layout> layout = layout_of(partition.oid());
  if (IsolationUsesXactSnapshot() || !layout || !layout->copied ||
      !layout->classifier.business.exists()) {
    return false;
  }
  tally_.copy_columns(&layout->copied->columns());

  Classifier classifier = layout->classifier;
  pg::for_each_stored_row(partition.get(), [&](TupleTableSlot& row) {
    if (!tally_.is_copying()) return false;
    slot_getsomeattrs(&row, layout->last_read);
    const Cell cell = Cell::of(classifier.date_in(&row), Day{}, ChangeKind::touch);
    CellRows& rows = tally_.rows_of(cell);
    ++rows.count;
    const std::size_t before = rows.copies.size();
    layout->copied->pack(row, journal::CopyTag::added, rows.copies);
    tally_.note_copied(cell, rows, rows.copies.size() - before);
    return true;
  });

  if (tally_.is_copying()) tally_.write();
  return tally_.is_copying();
}

}  // namespace late_arrival::capture
