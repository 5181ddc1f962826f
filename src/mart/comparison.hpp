// Compares a mart's table with its query on some dates, by sorting both on the grain.
#pragma once

#include <boost/container/flat_map.hpp>
#include <functional>
#include <string_view>

#include "mart/plan.hpp"
#include "mart/progress.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::mart {

// One row that differs.  `published` is the table's row, followed by its tableoid and ctid, and is
// null for an insert.  `actual` is the query's row, and is null for a delete.
struct Change {
  BusinessDate date;
  const TupleTableSlot* published;
  const TupleTableSlot* actual;

  [[nodiscard]] const TupleTableSlot& either() const {
    return actual != nullptr ? *actual : *published;
  }
  // The row whose key values the table will have afterwards.  An update does not write the keys, so
  // the table keeps 1.0 even if the query gives the equal key 1.00.
  [[nodiscard]] const TupleTableSlot& keyed() const {
    return published != nullptr ? *published : *actual;
  }
  [[nodiscard]] std::string_view verb() const {
    if (published == nullptr) return "insert";
    return actual == nullptr ? "delete" : "update";
  }
};

struct RowCounts {
  std::int64_t published = 0;
  std::int64_t actual = 0;
};

using RowsByDate = boost::container::flat_map<BusinessDate, RowCounts>;

class Comparison {
 public:
  // Reads the table's rows on those dates.
  Comparison(const MartPlan& plan, const DateSet& dates, const pg::HeldSnapshot& snapshot,
             Progress& progress);

  void add_actual(const TupleTableSlot& row) { add(actual_, row, &RowCounts::actual); }
  // For a date that was not given to the constructor, because only its changed rows are compared.
  void add_published(const TupleTableSlot& row) { add(published_, row, &RowCounts::published); }

  // The dates that have rows on either side.
  [[nodiscard]] const RowsByDate& rows_by_date() const { return rows_by_date_; }

  // Calls `on_change` as the mart's owner, in order of grain.  Can be called once.
  void for_each_change(const std::function<void(const Change&)>& on_change);

 private:
  void add(pg::Sorter& side, const TupleTableSlot& row, std::int64_t RowCounts::*count);
  const TupleTableSlot* next_actual();

  const MartPlan& plan_;
  Progress& progress_;
  pg::Sorter actual_;
  pg::Sorter published_;
  RowsByDate rows_by_date_;
};

}  // namespace late_arrival::mart
