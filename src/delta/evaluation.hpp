// Runs a layer's query: over whole dates, or over the changes to its inputs.
#pragma once

#include <deque>

#include "delta/term.hpp"
#include "mart/pending.hpp"

namespace late_arrival::delta {

class Posting;

// The pending changes to one input.
struct Change {
  std::size_t input;
  // For a table, the marks whose copies to read.
  std::vector<const journal::Mark*> marks = {};
  // `dates` has every date of the layer that the changes can affect.  `likely_dates` is a narrower
  // guess, for estimating costs.
  DateSet dates = {};
  DateSet likely_dates = {};
};

// Use it as the mart's owner, and within one subtransaction.
class Evaluation {
 public:
  // `postings` is indexed by part number.  Those that this layer reads must have been applied.
  Evaluation(const Layer& layer, std::deque<Posting>& postings, const pg::HeldSnapshot& snapshot)
      : layer_{layer}, postings_{postings}, snapshot_{snapshot} {}

  [[nodiscard]] const Layer& layer() const { return layer_; }
  [[nodiscard]] Posting& posting_of(std::size_t input) const;
  const Anchors& anchors();

  // The layer's rows on those dates.  `adjust` may add conditions to its query.
  void select(const DateSet& dates, const pg::RowHandler& on_row,
              const std::function<void(Query*)>& adjust = {}) const;
  [[nodiscard]] mart::Estimate estimate(const DateSet& dates) const;

  // Computes dQ: calls `on_row` for the rows that the changes add to the layer and remove from it.
  // Returns false if rebuilding their dates is estimated to be cheaper.  The caller must then
  // discard any rows that it has been given.
  bool select_changes(std::vector<Change> changes, const SideHandler& on_row);
  // The dates that `change` affects, found by following its rows through the joins.  All dates, if
  // finding them would cost more than it saves.
  DateSet dates_reached(const Change& change, const std::vector<Change>& all);
  // The dates that some business dates of a table affect, found through a calendar table.  For a
  // change that has no copies.
  DateSet dates_in_calendar(std::size_t input, const DateSet& days, const mart::PendingWork& work);

 private:
  class Sources;

  [[nodiscard]] DateSet days_behind(std::size_t input, const DateSet& dates) const;
  [[nodiscard]] bool is_sure_to_be_cheap(const std::vector<Change>& changes) const;

  const Layer& layer_;
  std::deque<Posting>& postings_;
  const pg::HeldSnapshot& snapshot_;
  std::optional<Anchors> anchors_;
};

}  // namespace late_arrival::delta
