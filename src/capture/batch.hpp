// What the statements under way have written to a source, until it reaches the journal.
//
// A batch belongs to one subtransaction, and is only written by that one or at commit, so a
// rollback takes exactly its own counts with it.  It is written when the last trigger that it
// queued has fired, which is the end of the statement.
#pragma once

#include <boost/container/flat_map.hpp>
#include <functional>
#include <memory>

#include "capture/late_rows.hpp"
#include "capture/tally.hpp"

namespace late_arrival::capture {

// While it is set, updates of the source are on the dimension's account, and are not arrivals.
struct Repointing {
  TableId source;
  TableId dimension;
};
inline std::optional<Repointing> repointing;

inline bool is_being_repointed(TableId source) {
  return repointing && repointing->source == source;
}

// While it is set, writes to the source are classified as if they came at that time.  Their marks
// keep the real clock.
struct Arrival {
  TableId source;
  pg::Instant at;
  // If it is set, a row of that table or partition may have a time of its own.
  std::function<std::optional<pg::Instant>(Oid, TupleTableSlot&)> of_row = {};
};
inline std::optional<Arrival> stated_arrival;

inline pg::Instant arrival_time(TableId source) {
  return stated_arrival && stated_arrival->source == source ? stated_arrival->at : pg::clock_now();
}

inline bool has_times_by_row(TableId source) {
  return stated_arrival && stated_arrival->source == source && stated_arrival->of_row;
}

inline pg::Instant arrival_time(const Classifier& written, TupleTableSlot& row,
                                pg::Instant otherwise) {
  if (!has_times_by_row(written.source)) return otherwise;
  return stated_arrival->of_row(written.table, row).value_or(otherwise);
}

struct Batch {
  explicit Batch(TableId source) : began_at{arrival_time(source)}, tally{source} {}

  // The layout of a table that is being written, which then lasts as long as the batch.
  const Layout& use_layout_of(Oid table);

  pg::Instant began_at;
  Tally tally;
  LateRows late_rows;
  int queued_triggers = 0;
  boost::container::flat_map<Oid, std::shared_ptr<const Layout>> layouts;
};

// The current subtransaction's batch.  It stays where it is until Tally::generation changes.
Batch& open_batch(TableId source);
void close_batch(TableId source);

// Whether a statement has written rows whose marks are not in the journal yet.
bool is_being_written(TableId source);

void watch_transactions();

}  // namespace late_arrival::capture
