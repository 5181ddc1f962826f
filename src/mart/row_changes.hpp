// The rows of a mart's query that some changes took away and put in, and the table's rows that have
// the same grain.  Comparing just those gives the same difference as comparing their whole dates.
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
    // The sign is 1 for a row that came, and -1 for one that went.
    void add(const TupleTableSlot& row, int sign);
    // Keeps what is left on those dates once like rows have cancelled out, and finds it in the
    // table.  Gives the dates for which that did not work, and whose rows all have to be compared.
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
    // Which keys are NULL, in each way that occurs.
    std::set<std::vector<bool>> null_patterns_;
    DateSet unclear_;
  };

  void clear();

  // These may have rows of the dates that finish() gave back.
  [[nodiscard]] const pg::NamedRows& before() const { return before_; }
  [[nodiscard]] const pg::NamedRows& after() const { return after_; }
  // Each is followed by its tableoid and ctid.
  [[nodiscard]] const pg::NamedRows& published() const { return published_; }
  // Goes through one of those three, as the mart's owner.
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
