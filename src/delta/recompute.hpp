// Finds what the pending changes do to a mart, in the cheapest way that is exact.
//
// For most dates the answer is a few mart rows, as they were and as they are: see changes().  The
// other dates are "whole": all their rows are computed, from stored groups where there are any, and
// have to be compared with the table's.
#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "delta/layers.hpp"
#include "delta/posting.hpp"
#include "mart/row_changes.hpp"

namespace late_arrival::delta {

struct Wanted {
  // The mart's dates that are not retired.
  DateSet kept;
  // Dates to compute from the source although no mark asks for it.
  DateSet from_source = {};
  // Whether the caller will store(), so that groups which are missing are worth computing.
  bool will_store = false;
};

class Recomputation {
 public:
  Recomputation(const mart::MartPlan& plan, const mart::PendingWork& work, Wanted wanted,
                const pg::HeldSnapshot& snapshot);

  // The dates that were asked for, and that are not retired.
  [[nodiscard]] const DateSet& dates() const { return dates_; }
  [[nodiscard]] const DateSet& whole_dates() const { return whole_; }
  // The changed rows of the dates that are not whole.
  [[nodiscard]] const mart::RowChanges& changes() const { return changes_; }

  // All of the query's rows on any dates that are not retired.
  void rows_on(const DateSet& dates, const pg::RowHandler& on_row);
  // For the view "runs".
  [[nodiscard]] std::string_view method() const;

  // Whether the mart's groups were missing, or of another layout.
  [[nodiscard]] bool starts_afresh() const { return new_layout_.has_value(); }
  // Stores the groups as the snapshot shows them.  Needs the mart's lock.
  void store() const;

 private:
  void choose_layout();
  void compute_layers(bool may_use_copies);
  void compute_top(bool may_use_copies);
  void note(const Layer& layer, const Approach& approach);
  void do_without_layers();

  const mart::MartPlan& plan_;
  const mart::PendingWork& work_;
  Wanted wanted_;
  const pg::HeldSnapshot& snapshot_;
  DateSet dates_;

  // Nothing if every date is computed by the mart's own query.
  std::optional<Layers> layers_;
  // Says what groups are stored, and what copies are wanted.
  std::string layout_;
  std::optional<std::string> new_layout_;
  catalog::copy_requests::Request request_;
  std::deque<Posting> postings_;

  DateSet whole_;
  mart::RowChanges changes_;
  // The dates for which rows of the source were read.
  DateSet rebuilt_;
  // Whether source rows were also read on other dates, for the keys of an anchor.
  bool has_read_keys_ = false;
};

// Whether a run has yet to work out the mart's groups, and to ask for the copies that it needs.
bool is_unprepared(TableId mart, const pg::HeldSnapshot& snapshot);
// Deletes the mart's stored groups and its requests for copies.
void forget_mart(TableId mart);

}  // namespace late_arrival::delta
