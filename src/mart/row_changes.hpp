// The result of a delta: the rows that the pending changes remove from a mart's query and add to
// it, and the table's rows that have the same grain.
//
// After a late sale of 3,400, before() has (12 March, Northeast, 48,250), after() has (12 March,
// Northeast, 51,650), and published() has the table's row for that date and region.  Comparing
// after() with published() gives the same difference as comparing all the rows of 12 March.
#pragma once

#include <set>

#include "mart/comparison.hpp"
#include "mart/grain_index.hpp"
#include "pg/row_format.hpp"

namespace late_arrival::mart {

class RowChanges {
 public:
  explicit RowChanges(const MartPlan& plan);

  // Call it as the mart's owner.
  class Collector {
   public:
    explicit Collector(RowChanges& changes);
    // The sign is 1 for a row that the query gains, and -1 for one that it loses.
    void add(const TupleTableSlot& row, int sign);
    // Cancels equal rows of opposite signs, keeps the rest on those dates, and looks up their
    // grains in the table.  Returns the dates that need a comparison of all their rows instead,
    // because a grain may not be unique or the table has no index on it.
    DateSet finish(const DateSet& dates, const pg::HeldSnapshot& snapshot);

   private:
    bool keep(const std::map<std::string, std::int64_t>& counts, BusinessDate date);
    void look_up(const std::vector<bool>& nulls, const GrainIndex& index,
                 const pg::HeldSnapshot& snapshot);

    RowChanges& changes_;
    const Shape& shape_;
    pg::Sorter rows_;
    pg::RowFormat format_;
    pg::NamedRows grains_;
    // Each distinct pattern of which keys are NULL.
    std::set<std::vector<bool>> null_patterns_;
    DateSet unclear_;
  };

  void clear();

  // The query's changed rows as they were, and as they are.  Callers must skip the rows of the
  // dates that Collector::finish() returned.
  [[nodiscard]] const pg::NamedRows& before() const { return before_; }
  [[nodiscard]] const pg::NamedRows& after() const { return after_; }
  // The table's rows with the same grains, each followed by its tableoid and ctid.
  [[nodiscard]] const pg::NamedRows& published() const { return published_; }
  // Calls `on_row`, as the mart's owner, for the rows of before(), after() or published() on those
  // dates.
  void for_each_on(const pg::NamedRows& rows, const DateSet& dates,
                   const pg::RowHandler& on_row) const;

  // The dates that have a change.  `published` is above 0 if the table has any row of the date, and
  // `actual` counts the rows in after().
  [[nodiscard]] const RowsByDate& rows_by_date() const { return rows_by_date_; }
  [[nodiscard]] DateSet dates() const;
  // The dates on which the table lacks a row that the query had, as it does if a change is held.
  [[nodiscard]] const DateSet& dates_lacking_rows() const { return lacking_; }

 private:
  const MartPlan& plan_;
  pg::NamedRows before_;
  pg::NamedRows after_;
  pg::NamedRows published_;
  RowsByDate rows_by_date_;
  DateSet lacking_;
};

}  // namespace late_arrival::mart
