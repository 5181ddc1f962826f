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
  // `limit` returns the most that may be spent, in the planner's units.  It is called only once the
  // work turns out to be more than slight.  Without it the budget is unlimited.  `times_read` is
  // the factor by which read() expects the whole work to exceed the cost of reading the rows.
  explicit Budget(const pg::HeldSnapshot& snapshot, std::function<double()> limit = {},
                  int times_read = 1)
      : snapshot_{snapshot}, find_limit_{std::move(limit)}, times_read_{times_read} {}

  // Charges the cost, and returns whether the work may go ahead.  It refuses if the total so far,
  // or this cost multiplied by `times`, exceeds the limit.
  bool spend(double cost, int times = 1);
  void give_up() { is_spent_ = true; }
  [[nodiscard]] bool is_spent() const { return is_spent_; }
  [[nodiscard]] bool has_limit() const { return static_cast<bool>(find_limit_); }

  // Runs a query, unless spend() refuses its cost.
  void run(Query* query, const pg::RowHandler& on_row, const pg::RowSets& named_rows, int times);
  // Like run(), for a query that fetches the rows of one scan for later use.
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
