// Keeps a shortcut from costing more than the work that it is there to avoid.
//
// Each query of the shortcut is planned, and the planner's estimate is charged before it runs.
// Once the budget is spent no more queries run, and the caller takes the longer way.
#pragma once

#include <functional>
#include <optional>

#include "pg/query.hpp"
#include "pg/session.hpp"

namespace late_arrival::mart {

struct Estimate {
  double cost;
  double rows;
};

// The planner scribbles on the query.
Estimate estimate_of(Query* query, const pg::HeldSnapshot& snapshot);

class Budget {
 public:
  // `limit` is asked only if the work turns out to be more than slight.  Without it there is none.
  // `times_read` says how much work is likely to follow from reading some rows.
  explicit Budget(const pg::HeldSnapshot& snapshot, std::function<double()> limit = {},
                  int times_read = 1)
      : snapshot_{snapshot}, find_limit_{std::move(limit)}, times_read_{times_read} {}

  // Gives whether the work may go ahead.  It may not if `times` as much would be too much.
  bool spend(double cost, int times = 1);
  void give_up() { is_spent_ = true; }
  [[nodiscard]] bool is_spent() const { return is_spent_; }
  [[nodiscard]] bool has_limit() const { return static_cast<bool>(find_limit_); }

  // Runs a query, unless spend() refuses its cost.
  void run(Query* query, const pg::RowHandler& on_row, const pg::RowSets& named_rows, int times);
  // The same for one that reads the rows of one scan.
  void read(Query* query, const pg::RowHandler& on_row, const pg::RowSets& named_rows = {});

 private:
  const pg::HeldSnapshot& snapshot_;
  std::function<double()> find_limit_;
  int times_read_;
  std::optional<double> limit_;
  double spent_ = 0;
  bool is_spent_ = false;
};

}  // namespace late_arrival::mart
