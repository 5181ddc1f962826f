// The journal of marks: which dates of which tables changed, and who has dealt with that.
//
// A mark commits with the change that it stands for.  A consumer acknowledges exactly the marks
// that its snapshot saw, by keeping their ids in its own row.  So nothing depends on clocks or on
// the order of commits, and neither writers nor consumers ever wait for each other.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "journal/stored_marks.hpp"

namespace late_arrival::journal {

// Marks dates whose changed rows are unknown, now and by the acting role.
void touch(TableId source, const DateSet& dates, ChangeKind kind,
           std::optional<TableId> consumer = std::nullopt);

inline void touch_mart(TableId mart, ChangeKind kind,
                       const DateSet& dates = DateSet::everything()) {
  touch(mart, dates, kind, mart);
}

// What a snapshot shows a consumer.
struct Backlog {
  // Like marks come as one.
  std::vector<Mark> pending;
  // The ids to acknowledge, those acknowledged before included.
  std::vector<MarkId> seen;
  // How many of those were acknowledged before.
  std::size_t settled = 0;
  // The size of the copies that the pending marks carry.
  std::size_t copied_bytes = 0;
  // Whether one of them says that another transaction has changed what the query means.
  bool was_redefined_elsewhere = false;
};

Backlog read(TableId consumer, const pg::HeldSnapshot& snapshot);

// For each consumer that has pending marks, when the oldest of them was written.  It reads each
// mark once, however many consumers there are.
std::map<TableId, pg::Instant> oldest_pending();

// The marks that stand for changes which no poll finds: touches, and partitions that went.
std::vector<MarkId> touches_of(TableId source, const pg::HeldSnapshot& snapshot);
// Those of all polled sources that were made before this transaction began, and have committed.
std::vector<MarkId> touches_before_transaction();

// The tables that have marks or late rows.
std::vector<TableId> untidy_sources();

// Whether any of the source's rows have been counted in the statistics.
bool has_arrivals(TableId source);
// How many late inserts this transaction has marked since that id was given out.
std::int64_t own_late_rows_since(TableId source, MarkId mark);

}  // namespace late_arrival::journal
