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
  // The layer's dates that they may bear on, and a guess at those that they do.
  DateSet dates = {};
  DateSet likely_dates = {};
};

// Use it as the mart's owner, and within one subtransaction.
class Evaluation {
 public:
  // The postings are by the number of their part.  Those that the layer reads have been applied.
  Evaluation(const Layer& layer, std::deque<Posting>& postings, const pg::HeldSnapshot& snapshot)
      : layer_{layer}, postings_{postings}, snapshot_{snapshot} {}

  [[nodiscard]] const Layer& layer() const { return layer_; }
  [[nodiscard]] Posting& posting_of(std::size_t input) const;
  const Anchors& anchors();

  // The layer's rows on those dates.  `adjust` may add conditions to its query.
  void select(const DateSet& dates, const pg::RowHandler& on_row,
              const std::function<void(Query*)>& adjust = {}) const;
  [[nodiscard]] mart::Estimate estimate(const DateSet& dates) const;

  // The rows that the changes add and take away on their dates.  Gives false, having perhaps given
  // some rows, if to rebuild those dates is estimated to be cheaper.
  bool select_changes(std::vector<Change> changes, const SideHandler& on_row);
  // The dates that one of the changes bears on, or all if they are not worth finding.
  DateSet dates_reached(const Change& change, const std::vector<Change>& all);
  // The same for some business dates of a table, whose changed rows are not known.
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
