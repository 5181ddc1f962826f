// Checks control totals against the rows of a mart's query.  If a user expects a revenue of 70 for
// store 1 on 2 April, this sums the revenue of the query's rows with that store and date, and
// compares the sum with 70.
#pragma once

#include <map>
#include <vector>

#include "finality/stored_totals.hpp"
#include "mart/plan.hpp"

namespace late_arrival::finality {

class Totals {
 public:
  // Loads the totals that the snapshot sees for those dates.
  Totals(const mart::MartPlan& plan, const DateSet& dates, const pg::HeldSnapshot& snapshot);

  // The dates that have at least one control total.
  [[nodiscard]] DateSet dates() const;
  void add(const TupleTableSlot& row) { count(row, 1); }
  void take_away(const TupleTableSlot& row) { count(row, -1); }

  // Starts the sums of the `wanted` dates from those that the last run stored, so that only changed
  // rows need to be added and taken away.  Returns the dates that have no usable stored sums.
  DateSet resume(const DateSet& wanted, const pg::HeldSnapshot& snapshot);
  // Resets the sums of those dates to zero.  All their rows must then be added.
  void restart(const DateSet& dates);

  [[nodiscard]] std::vector<CheckedTotal> results() const;
  [[nodiscard]] bool is_complete(Day date, std::int32_t expected_scopes) const;

 private:
  struct Figure {
    std::string name;
    // The column's position in the mart's shape.  Nullopt if the mart has lost the column, or if it
    // is not a number any more.
    std::optional<int> position;
    Numeric expected;
    Numeric tolerance;
    Numeric actual;
  };
  struct Total {
    pg::Value scope;
    pg::Value expected;
    std::vector<Figure> figures;
  };
  // Totals whose scopes name the same columns are found by one look-up for each row.
  using ByScope = std::map<pg::Value, Total, pg::JsonLess>;
  struct DateTotals {
    std::map<std::vector<int>, ByScope> by_columns;
    std::vector<Total> unusable;
    std::int64_t rows_outside = 0;
  };

  [[nodiscard]] std::optional<int> position_of(const std::string& name) const;
  void load(Day date, pg::Value scope, pg::Value expected, pg::Value tolerance);
  void count(const TupleTableSlot& row, int sign);
  void add_to(Total& total, const TupleTableSlot& row, int sign) const;
  static bool resume_from(Total& total, const CheckedTotal& checked);
  [[nodiscard]] bool matches(const Total& total) const;

  TableId mart_;
  const mart::Shape& shape_;
  MemoryContext memory_ = CurrentMemoryContext;
  std::map<Day, DateTotals> dates_;
};

}  // namespace late_arrival::finality
