// Adds up what a statement's updates and deletes do to a source's figures: see
// journal/revisions.hpp.
//
// Nobody says beforehand which column will be forecast, so this follows every numeric one.  A
// change costs nothing here if it is made on the day that the row arrived, or if it changes no
// number and neither date.
#pragma once

#include <string>
#include <unordered_map>

#include "capture/layout.hpp"
#include "journal/revisions.hpp"

namespace late_arrival::capture {

class Revisions {
 public:
  explicit Revisions(TableId source) : source_{source} {}

  // For a source with arrived_at.  `day` is that of the write.  If `is_stated` is false, an update
  // that sets modified_at is taken to have been made then.
  void add_delete(const Layout& layout, Classifier& dates, TupleTableSlot& row, Day day);
  void add_update(const Layout& layout, Classifier& dates, RowChange change, Day day,
                  bool is_stated);
  // For an insert that says it arrived before `day`.  Tools reload a date by deleting its rows and
  // inserting them again with their old arrival times, as does a move between partitions.  Such a
  // row takes the place of a deleted one from `day` on, or both would count for the days in
  // between.
  void add_backdated(const Layout& layout, TupleTableSlot& row, Day date, Day arrived, Day day) {
    if (has_revisions_.value_or(true)) add_if_replacing(layout, row, {date, arrived, day});
  }

  // For a row that a backfill changes or deletes.  Revisions are differences from the table as it
  // is, so those of its date and arrival day no longer lead to figures that ever were.
  void add_correction(Classifier& dates, TupleTableSlot& row);

  // For a source without arrived_at, whose statistics count inserts and deletes but not this.
  void add_move(BusinessDate from, BusinessDate to, Day day);

  void write();

 private:
  // The sum of a column, which is exact unless the column is a float8.
  class Sum {
   public:
    void add(pg::Value value, int sign);
    // NULL if it is zero, or too large for a forecast.
    [[nodiscard]] pg::Value total() const;

   private:
    std::int64_t whole_ = 0;
    double inexact_ = 0;
    // The bytes of a numeric, or none.
    std::vector<char> decimal_;
  };

  struct Entry {
    std::int64_t rows = 0;
    std::int64_t deleted = 0;
    // In the order of Layout::measures.
    std::vector<Sum> sums;
  };

  struct Deleted {
    std::int64_t rows = 0;
    bool includes_stored = false;
  };

  struct Hash {
    std::size_t operator()(journal::RevisedDays days) const noexcept;
  };

  Entry& entry_for(journal::RevisedDays days);
  Entry& add_row(const Layout& layout, TupleTableSlot& row, journal::RevisedDays days, int sign);
  // The same for a row that was deleted (1), or that takes the place of one (-1).
  void add_deleted(const Layout& layout, TupleTableSlot& row, journal::RevisedDays days, int sign);
  void add_if_replacing(const Layout& layout, TupleTableSlot& row, journal::RevisedDays days);
  bool has_revisions();
  void use_columns_of(const Layout& layout);

  TableId source_;
  const Layout* layout_ = nullptr;
  std::unordered_map<journal::RevisedDays, Entry, Hash> entries_;
  // By arrival day.
  std::unordered_map<Day, Deleted> deleted_;
  // Whether the source may have any, stored or here.  Nothing until someone asks.
  std::optional<bool> has_revisions_;
};

}  // namespace late_arrival::capture
