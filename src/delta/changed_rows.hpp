// The pending changes to a mart's source, row by row, from the copies that capture kept.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/aggregation.hpp"
#include "capture/late_batch.hpp"
#include "mart/pending.hpp"

namespace late_arrival::delta {

// The leaves for which a query over the changed rows alone says what the changes did.
std::vector<std::size_t> linear_leaves(const mart::MartPlan& plan,
                                       const analysis::Aggregation& aggregation);

// The one among those leaves that all pending changes are to, if there is one.  Rows can only be
// joined as they once were if nothing that they join has changed since.
std::optional<std::size_t> changed_leaf(const mart::MartPlan& plan, const mart::PendingWork& work,
                                        const std::vector<std::size_t>& leaves);

class ChangedRows {
 public:
  enum class Side : std::uint8_t { added, removed };

  ChangedRows(const mart::MartPlan& plan, std::size_t leaf, const mart::PendingWork& work,
              const pg::HeldSnapshot& snapshot);

  // The mart dates all of whose pending changes are on record.
  [[nodiscard]] const DateSet& dates() const { return dates_; }

  // Runs a query that has the plan's scans, with those rows in place of the source's.  An update
  // removes one row and adds another.
  void select(Query* query, Side side, const pg::RowHandler& on_row) const;

 private:
  using RowsByDay = std::map<BusinessDate, std::int64_t>;

  [[nodiscard]] RowsByDay load(const std::vector<MarkId>& batches) const;

  const mart::MartPlan& plan_;
  std::size_t leaf_;
  const pg::HeldSnapshot& snapshot_;
  pg::OpenTable table_;
  pg::NamedRows added_;
  pg::NamedRows removed_;
  DateSet dates_;
};

}  // namespace late_arrival::delta
