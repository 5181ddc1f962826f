// Evidence: the source rows behind a difference on a final date, which changed_rows() lists.
//
// Writers already copy the columns that a mart reads into the journal.  If the mart can have final
// dates, they also copy the row's key, so that a person can identify it.  The run that holds or
// applies the difference stores those copies as JSON in the table "evidence".  A row's run_id is
// NULL while its difference is held, and is set to the run of the decision that ends the hold.
#pragma once

#include "finality/arguments.hpp"
#include "mart/pending.hpp"

namespace late_arrival::finality {

// Everything here needs the mart's lock.

// Asks writers to copy the columns that evidence needs.  Withdraws the request if `has_final_dates`
// is false.
void request_evidence(const mart::MartPlan& plan, bool has_final_dates);
// The columns of a leaf's table that evidence shows: those that the mart reads, the key and the
// business date.  Returns nullopt if the table's rows cannot be copied.
std::optional<std::vector<pg::TableColumn>> evidence_columns(const mart::MartPlan& plan,
                                                             const mart::Leaf& leaf);

// One changed source row.  If old_row and new_row are both NULL, it is instead a count of rows that
// could not be kept.
struct Evidence {
  Day date;
  std::optional<RunId> run;
  const journal::Mark& mark;
  pg::Instant written_at;
  pg::Value old_row;
  pg::Value new_row;
  std::optional<std::int64_t> rows;
};

class EvidenceWriter {
 public:
  explicit EvidenceWriter(TableId mart);
  void add(const Evidence& evidence);

 private:
  TableId mart_;
  pg::TableWriter table_;
};

// Sets run_id in the held evidence of those dates.  With a scope, it sets only the rows whose own
// columns have the scope's values, and none if the scope names a computed column.
void attribute_evidence(const mart::MartPlan& plan, const DateSet& dates, const Scope& scope,
                        RunId run);
// Those of `dates` on which a scoped or cascading decision has ever been made.
// attribute_evidence() may have missed rows of such a decision, which then still look held.  So the
// held evidence of these dates must not be discarded.
DateSet partly_decided_dates(TableId mart, const DateSet& dates);
// Deletes the held evidence of dates whose difference has gone without a decision, as when a later
// write undoes it.
void discard_held_evidence(TableId mart, const DateSet& dates);
// For archive_audit(): deletes the evidence of runs up to `through`, except for that of sources
// which the current role cannot read.
void remove_readable_evidence(TableId mart, RunId through);
// Reads the rows that remove_readable_evidence() would delete, in the columns of changed_rows().
void read_readable_evidence(TableId mart, RunId through, const pg::RowHandler& on_row);

// For the update: version 0.1.0 kept only the number of rows behind a hold.  This stores those
// counts as evidence.
void count_old_evidence();

}  // namespace late_arrival::finality
