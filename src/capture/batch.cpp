#include "capture/batch.hpp"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <memory>

namespace late_arrival::capture {
namespace {

// Subtransaction ids only grow.  So when one aborts, its batches and those of its children are the
// last entries of the map.
using Key = std::pair<SubTransactionId, TableId>;
boost::container::flat_map<Key, std::unique_ptr<Batch>> batches;

void write(Batch& batch) {
  batch.late_rows.write();
  batch.revisions.write();
  batch.tally.write();
}

void discard_from(SubTransactionId first) {
  journal::forget_deleted_rows();
  const auto tail = batches.lower_bound(Key{first, TableId{}});
  if (tail == batches.end()) return;
  batches.erase(tail, batches.end());
  ++Tally::generation;
}

// A logical replication worker applies each row as a statement of its own.  To avoid a mark for
// each row, it leaves its batches open until the commit.
void write_remaining() {
  if (batches.empty()) return;
  pg::call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
  for (const auto& [key, batch] : batches) write(*batch);
  pg::call(PopActiveSnapshot);
}

void at_transaction(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) pg::enter(write_remaining);
  discard_from(InvalidSubTransactionId);
}

void at_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/,
                       void* /*argument*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB) discard_from(id);
}

}  // namespace

const Layout& Batch::use_layout_of(Oid table) {
  auto known = layouts.find(table);
  if (known == layouts.end()) {
    std::shared_ptr<const Layout> layout = layout_of(table);
    if (!layout) {
      throw pg::Error{ERRCODE_OBJECT_IN_USE,
                      fmt::format("table \"{}\" stopped being watched while it was being written",
                                  pg::name_of(table).name)};
    }
    known = layouts.emplace(table, std::move(layout)).first;
  }
  const Layout& layout = *known->second;
  tally.copy_columns(layout.copied ? &layout.copied->columns() : nullptr);
  return layout;
}

Batch& open_batch(TableId source) {
  const Key key{GetCurrentSubTransactionId(), source};
  if (const auto open = batches.find(key); open != batches.end()) return *open->second;
  return *batches.emplace(key, std::make_unique<Batch>(source)).first->second;
}

void close_batch(TableId source) {
  write(open_batch(source));
  batches.erase(Key{GetCurrentSubTransactionId(), source});
}

bool is_being_written(TableId source) {
  return std::ranges::any_of(batches,
                             [&](const auto& open) { return open.first.second == source; });
}

void watch_transactions() {
  RegisterXactCallback(at_transaction, nullptr);
  RegisterSubXactCallback(at_subtransaction, nullptr);
}

}  // namespace late_arrival::capture
