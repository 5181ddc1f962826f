// The journal of marks: which dates of which tables changed, and who has dealt with that.
//
// A mark commits with the change that it stands for.  A consumer acknowledges exactly the marks
// that its snapshot saw, by keeping their ids in its own row.  So nothing depends on clocks or on
// the order of commits, and neither writers nor consumers ever wait for each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/change_kind.hpp"
#include "core/date_set.hpp"
#include "core/ids.hpp"
#include "pg/appender.hpp"
#include "pg/session.hpp"

namespace late_arrival::journal {

// The addressee of marks that are only there to be counted.
inline constexpr TableId kNobody{0};

struct Mark {
  TableId source{};
  // The only consumer that it is for.  If that is the source too, the dates are that mart's own.
  std::optional<TableId> consumer;
  ChangeKind kind = ChangeKind::touch;
  // Nothing stands for the undated rows.  All days includes them.
  std::optional<DayRange> days;
  // Set when the rows count in the arrival statistics.
  std::optional<Day> arrival;
  std::int64_t rows = 0;
  pg::Instant first_written_at{};
  pg::Instant last_written_at{};
  std::string written_by;
  // The dimension on whose account the rows changed.
  std::optional<TableId> via = {};
  // Where to look for the rows themselves: one batch in a mark as written, those of all its like
  // in a mark as read.  Empty if any of those has none.
  std::vector<MarkId> batches = {};

  [[nodiscard]] DateSet dates() const {
    if (!days) return DateSet{std::nullopt};
    return *days == kAllDays ? DateSet::everything() : DateSet{*days};
  }
};

class Writer {
 public:
  Writer();
  void append(const Mark& mark);
  // A copy of the mark for each range of the dates.  The first one carries the rows.
  void append(Mark mark, const DateSet& dates);

 private:
  pg::Appender table_;
};

// Marks dates whose changed rows are unknown, now and by the acting role.
void touch(TableId source, const DateSet& dates, ChangeKind kind,
           std::optional<TableId> consumer = std::nullopt);

inline void touch_mart(TableId mart, ChangeKind kind,
                       const DateSet& dates = DateSet::everything()) {
  touch(mart, dates, kind, mart);
}

// A new id for a mark or a batch.  Every so many ids, it asks for tidying.
MarkId next_id();
// Brings tidying nearer on account of late rows that were stored.
void count_late_rows(std::int32_t rows);

// What a snapshot shows a consumer.
struct Backlog {
  std::vector<Mark> pending;
  // The ids to acknowledge, those acknowledged before included.
  std::vector<MarkId> seen;
};

Backlog read(TableId consumer, const pg::HeldSnapshot& snapshot);

// The marks that stand for changes which no poll finds: touches, and partitions that went.
std::vector<MarkId> touches_of(TableId source, const pg::HeldSnapshot& snapshot);
// Those of all polled sources that were made before this transaction began, and have committed.
std::vector<MarkId> touches_before_transaction();

// Tidying's work on one source: see journal/tidy.hpp.  Gives the batches of the dimension marks
// that it deleted.
std::vector<MarkId> fold_marks(TableId source, bool may_condense, const pg::HeldSnapshot& snapshot);
// The tables that have marks or late rows.
std::vector<TableId> untidy_sources();
// Whether tidying has deleted any of the source's marks since the snapshot.
bool has_lost_marks_since(TableId source, const pg::HeldSnapshot& snapshot);

// Whether any of the source's rows have been counted in the statistics.
bool has_arrivals(TableId source);
// How many late inserts this transaction has marked since that id was given out.
std::int64_t own_late_rows_since(TableId source, MarkId mark);

}  // namespace late_arrival::journal
