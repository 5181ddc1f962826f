// The source rows behind differences on final dates, as changed_rows() lists them.
//
// Writers copy the columns that a mart reads in any case.  For a mart with final dates they copy
// the key as well, and the run that holds or applies a difference keeps those copies as JSON.  A
// row has no run while its difference is held, and then gets that of the decision.
#pragma once

#include "finality/arguments.hpp"
#include "mart/pending.hpp"

namespace late_arrival::finality {

// Everything here needs the mart's lock.

// Has writers copy what the evidence needs, or stop that if no date of the mart can be final.
void request_evidence(const mart::MartPlan& plan, bool has_final_dates);
// The columns of a leaf's table that it needs.  Nothing if they cannot be copied.
std::optional<std::vector<pg::TableColumn>> evidence_columns(const mart::MartPlan& plan,
                                                             const mart::Leaf& leaf);

// A row, or with no images a count of rows that could not be kept.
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

// Gives the run to the held evidence of those dates.  With a scope, to those rows alone that show
// by their own columns that they are in it.
void attribute_evidence(const mart::MartPlan& plan, const DateSet& dates, const Scope& scope,
                        RunId run);
// Those of the dates on which a scope or a cascade has ever decided some rows and left others.  The
// evidence of such a decision may still count as held, so none of theirs can be discarded.
DateSet partly_decided_dates(TableId mart, const DateSet& dates);
// For dates whose difference has gone without a decision.
void discard_held_evidence(TableId mart, const DateSet& dates);
// For an archiving.  It leaves that of sources which the current role cannot read.
void remove_readable_evidence(TableId mart, RunId through);
// The same evidence, with the columns of changed_rows().
void read_readable_evidence(TableId mart, RunId through, const pg::RowHandler& on_row);

// Version 0.1.0 kept only the number of rows behind a hold.
void count_old_evidence();

}  // namespace late_arrival::finality
