// The journal says which dates of which tables have changed, and which consumers have dealt with
// each change.  An entry is a "mark".  A consumer is a mart, or a caller of claim_dates().
//
// A mark commits with the change that it stands for.  A consumer acknowledges exactly the marks
// that its snapshot saw, by keeping their ids in its own row.  For example:
//
//   transaction A inserts a sale for 12 March, writes mark 41, and stays open
//   transaction B inserts a sale for 13 March, writes mark 42, and commits
//   a run of sales_daily sees only mark 42, applies it, and acknowledges {42}
//   A commits; the next run finds mark 41 pending, applies it, and acknowledges {41, 42}
//
// So nothing depends on clocks or on the order of commits, and writers and consumers never wait for
// each other.  Once every consumer has acknowledged a mark, tidying deletes it.
//
//   journal        touching dates, and reading a consumer's pending marks (this file)
//   mark           what a mark holds
//   stored_marks   the two tables of marks: writing, scanning, and who is owed each mark
//   copies         the format of the copies of changed rows that a mark can carry
//   tidy, folding  deleting acknowledged marks, and condensing those of consumers that lag
//   late_batches   storing and expiring the whole rows behind the view late_rows
//   revisions      what updates and deletes did to the figures, for the forecast
//   last_writes    when each source was last written
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "journal/stored_marks.hpp"

namespace late_arrival::journal {

// Marks dates as changed, without copies, so that consumers will rebuild them.  The mark has the
// current time and role.  It is addressed to `consumer`, or to all if that is not given.
void touch(TableId source, const DateSet& dates, ChangeKind kind,
           std::optional<TableId> consumer = std::nullopt);

// Makes the mart's next run rebuild some of the mart's own dates.
inline void touch_mart(TableId mart, ChangeKind kind,
                       const DateSet& dates = DateSet::everything()) {
  touch(mart, dates, kind, mart);
}

// A consumer's marks, as one snapshot sees them.
struct Backlog {
  // The marks that it has not acknowledged.  Those with equal Mark::likeness() are merged into one.
  std::vector<Mark> pending;
  // The ids to acknowledge, those acknowledged before included.
  std::vector<MarkId> seen;
  // How many of those were acknowledged before.
  std::size_t settled = 0;
  // The size of the copies that the pending marks carry.
  std::size_t copied_bytes = 0;
  // Whether a pending mark says that another transaction has changed the meaning of the query, as
  // by replacing a function.
  bool was_redefined_elsewhere = false;
};

Backlog read(TableId consumer, const pg::HeldSnapshot& snapshot);

// For each consumer that has pending marks, when the oldest of them was written.  It reads each
// mark once, however many consumers there are.
std::map<TableId, pg::Instant> oldest_pending();

// The marks that stand for changes which no poll finds: touches, and partitions that went.
std::vector<MarkId> touches_of(TableId source, const pg::HeldSnapshot& snapshot);
// The same marks for all polled sources, if they were made before this transaction began and have
// committed.
std::vector<MarkId> touches_before_transaction();

// The tables that have marks or late rows.
std::vector<TableId> untidy_sources();

// Whether any of the source's rows have been counted in the statistics.
bool has_arrivals(TableId source);
// The same for rows of the class backfill.
bool has_backfill(TableId source);
// How many late inserts this transaction has marked since that id was given out.
std::int64_t own_late_rows_since(TableId source, MarkId mark);

}  // namespace late_arrival::journal
