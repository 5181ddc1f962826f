// Checks control totals against the rows of a mart's query.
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

  // The dates that have any.
  [[nodiscard]] DateSet dates() const;
  void add(const TupleTableSlot& row);

  [[nodiscard]] std::vector<CheckedTotal> results() const;
  [[nodiscard]] bool is_complete(Day date, std::int32_t expected_scopes) const;

 private:
  struct Figure {
    std::string name;
    // In the shape.  Nothing if the mart has lost the column.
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
    bool has_row_outside = false;
  };

  [[nodiscard]] std::optional<int> position_of(const std::string& name) const;
  void load(Day date, pg::Value scope, pg::Value expected, pg::Value tolerance);
  void add_to(Total& total, const TupleTableSlot& row) const;
  [[nodiscard]] bool matches(const Total& total) const;

  const mart::Shape& shape_;
  MemoryContext memory_ = CurrentMemoryContext;
  std::map<Day, DateTotals> dates_;
};

}  // namespace late_arrival::finality
