// Settlements: held differences that were waived or carried forward.
//
// Such a decision leaves the mart's table alone.  So runs go on finding the same difference, and go
// on storing it in held_row.  The table settled_row records how much of it has been decided.  The
// view undecided_row subtracts settled_row from held_row, and is what users see as held.  If 25 was
// waived and a further 10 arrives, held_row has 35, settled_row has 25, and users see 10.
//
// If a run later publishes the query's figure after all, that row's adjustments are reversed.  So
// at any time:
//
//   query = table + adjustments + undecided
#pragma once

#include "audit/audit.hpp"
#include "finality/arguments.hpp"
#include "finality/rules.hpp"

namespace late_arrival::finality {

// Those of the dates that have a row which was waived or carried forward.
DateSet settled_dates(TableId mart, const DateSet& dates, const pg::HeldSnapshot& snapshot);
// Those of `dates` that wait for a decision.  Pass the dates that date_state has as held in `held`.
DateSet undecided_dates(TableId mart, const DateSet& dates, const DateSet& held,
                        const pg::HeldSnapshot& snapshot);

// The dates in the range from which something is carried forward.
DateSet carried_dates(TableId mart, DayRange days);

// The rest of this file needs the mart's lock.

// Some of a mart's rows that differ from the query's, for a statement to read by name.
class DifferingRows {
 public:
  [[nodiscard]] std::int64_t size() const { return rows_.size(); }
  [[nodiscard]] const DateSet& dates() const { return dates_; }
  // The sum of their differences.
  [[nodiscard]] pg::Value impact() const { return impact_.total(); }

 protected:
  // A row has the columns business_date, grain and impact, and then `others`.
  DifferingRows(TableId mart, const char* name, std::vector<pg::Column> others = {});

  void add_if_in(const Scope& scope, const TupleTableSlot& row);
  [[nodiscard]] TableId mart_id() const { return mart_; }
  [[nodiscard]] const pg::NamedRows& rows() const { return rows_; }

 private:
  TableId mart_;
  pg::NamedRows rows_;
  DateSet dates_;
  pg::JsonSum impact_;
};

// The rows that a decision applies to, each with the impact that the view "held" shows for it.
class UndecidedRows : public DifferingRows {
 public:
  UndecidedRows(TableId mart, DayRange days, const Scope& scope);

  [[nodiscard]] std::vector<pg::Value> grains() const;

  // Waives the rows, or with `post_on` carries `measures` forward to that date.
  void settle(const mart::Shape& shape, BusinessDate post_on, const std::vector<int>& measures,
              const audit::Adjustments& adjustments) const;
};

// Undoes the settlements of some rows, because the query's figures are about to be published.  Each
// row's impact is the difference that had been settled.
class Reversal : public DifferingRows {
 public:
  Reversal(TableId mart, const DateSet& dates, const Scope& scope);
  // For a table that is filled afresh: every row that has adjustments, also on retired dates.
  explicit Reversal(TableId mart);

  // Deletes the settlements and appends opposite adjustments.  Raises an alert if one of those is
  // posted on a final date.
  void apply(const mart::MartPlan& plan, const Rules& rules,
             const audit::Adjustments& adjustments) const;
};

// Call it after the columns in `retyped` have changed type.  Fails if the key of a settled row
// would be written differently in JSON.  The settlement would not match its row any more, and the
// difference would be held again.
void require_same_settled_keys(const catalog::Mart& mart, const std::vector<std::string>& retyped);

// Deletes the settlements of those dates, without reversing their adjustments.
void forget_settlements(TableId mart, const DateSet& dates);
// Follows renamed columns.  `renames` is described in audit/renames.hpp.
void rename_in_settlements(TableId mart, pg::Value renames);

}  // namespace late_arrival::finality
