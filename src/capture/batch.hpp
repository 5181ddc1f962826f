// A batch holds the counts and copies of the rows that running statements have written to one
// source, until they are stored in the journal.
//
// Each batch belongs to one subtransaction, so a rollback discards exactly the counts of the rows
// that it undoes.  A batch is stored when the last trigger event that it queued has fired, which is
// at the end of the statement.  Any that are still open are stored just before the commit.
#pragma once

#include <boost/container/flat_map.hpp>
#include <functional>
#include <memory>

#include "capture/late_rows.hpp"
#include "capture/revisions.hpp"
#include "capture/tally.hpp"

namespace late_arrival::capture {

// Set while facts are being given new surrogate keys because a dimension changed.  Those updates
// are marked as caused by the dimension, and do not count in the arrival statistics.
struct Repointing {
  TableId source;
  TableId dimension;
};
inline std::optional<Repointing> repointing;

inline bool is_being_repointed(TableId source) {
  return repointing && repointing->source == source;
}

// Set by a load that knows when its rows really arrived.  Writes to the source are then classified
// as if they were made at that time.  The times in their marks still come from the clock.
struct Arrival {
  TableId source;
  pg::Instant at;
  // Optional.  Returns the arrival time of one row of the given table or partition, if it has its
  // own.
  std::function<std::optional<pg::Instant>(Oid, TupleTableSlot&)> of_row = {};
};
inline std::optional<Arrival> stated_arrival;

inline bool has_stated_arrival(TableId source) {
  return stated_arrival && stated_arrival->source == source;
}

inline pg::Instant arrival_time(TableId source) {
  return has_stated_arrival(source) ? stated_arrival->at : pg::clock_now();
}

inline bool has_times_by_row(TableId source) {
  return has_stated_arrival(source) && stated_arrival->of_row;
}

inline pg::Instant arrival_time(const Classifier& written, TupleTableSlot& row,
                                pg::Instant otherwise) {
  if (!has_times_by_row(written.source)) return otherwise;
  return stated_arrival->of_row(written.table, row).value_or(otherwise);
}

struct Batch {
  explicit Batch(TableId source)
      : began_at{arrival_time(source)}, tally{source}, revisions{source} {}

  // Returns the layout of a table that is being written, and keeps it alive as long as the batch.
  const Layout& use_layout_of(Oid table);

  pg::Instant began_at;
  Tally tally;
  LateRows late_rows;
  Revisions revisions;
  int queued_triggers = 0;
  boost::container::flat_map<Oid, std::shared_ptr<const Layout>> layouts;
};

// The current subtransaction's batch, which is created if need be.  The reference is valid until
// Tally::generation changes.
Batch& open_batch(TableId source);
// Stores that batch in the journal, and discards it.
void close_batch(TableId source);

// Whether a statement has written rows whose marks are not in the journal yet.
bool is_being_written(TableId source);

void watch_transactions();

}  // namespace late_arrival::capture
