// Finds a mart's rows on a run's dates, choosing for each date the cheapest way that is exact:
//
//   delta           the changed rows are posted to stored subtotals, and the source is not read
//   touched groups  the date's rows are read, and only the groups with a changed row are computed
//   rebuild         the whole date is computed
#pragma once

#include <optional>
#include <string_view>

#include "delta/subtotal_plan.hpp"
#include "delta/subtotals.hpp"
#include "delta/touched_groups.hpp"
#include "mart/comparison.hpp"

namespace late_arrival::delta {

class Recomputation {
 public:
  Recomputation(const mart::MartPlan& plan, const mart::PendingWork& work,
                const pg::HeldSnapshot& snapshot);

  // On `settled` dates the table was right after the last run, and the caller can do without the
  // rows that have not changed since.  `published` counts the table's rows.
  void compute(const DateSet& dates, const DateSet& settled, const mart::RowsByDate& published,
               const pg::RowHandler& on_row);

  // Whether a row of the table that compute() did not give is gone, rather than passed over.
  [[nodiscard]] bool covers(const TupleTableSlot& mart_row) const;
  [[nodiscard]] std::string_view method() const { return method_; }

 private:
  // If it gives false, it has given no row and stored nothing.
  bool compute_by_subtotals(const SubtotalPlan& subtotal_plan, const DateSet& dates,
                            const std::optional<StoredLayout>& stored,
                            const pg::RowHandler& on_row);
  void compute_touched_groups(const DateSet& dates, const mart::RowsByDate& published,
                              const pg::RowHandler& on_row);
  // Runs `step` on the changes that are on record, if any are.
  void with_changes(const std::function<void(const ChangedRows&)>& step) const;
  // Runs `select` as the mart's owner, and passes its rows on unless it fails.
  [[nodiscard]] bool give_all_or_none(const std::function<void(const pg::RowHandler&)>& select,
                                      const pg::RowHandler& on_row) const;

  const mart::MartPlan& plan_;
  const mart::PendingWork& work_;
  const pg::HeldSnapshot& snapshot_;
  std::optional<analysis::Aggregation> aggregation_;
  std::vector<std::size_t> linear_leaves_;

  std::optional<TouchedGroups> groups_;
  // The dates of which only those groups were computed.
  DateSet narrowed_;
  std::string_view method_ = "none";
};

}  // namespace late_arrival::delta
