// Differences that were waived or carried forward.
//
// Such a decision leaves the mart's table alone, so runs go on finding the same difference, and
// keep it in held_row as ever.  The table settled_row says how much of it has been decided on.  The
// view undecided_row takes the one from the other, and is what users see as held.
//
// Once a run publishes the query's figure after all, the adjustments of that row are reversed.  So
// at any time:  query = table + adjustments + undecided.
#pragma once

#include "audit/audit.hpp"
#include "finality/arguments.hpp"
#include "finality/rules.hpp"

namespace late_arrival::finality {

// Those of the dates that have a row which was waived or carried forward.
DateSet settled_dates(TableId mart, const DateSet& dates, const pg::HeldSnapshot& snapshot);
// Those of the dates that wait for a decision.  `held` has the ones that date_state has as held.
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

// The rows that a decision is about, each with its held.impact.
class UndecidedRows : public DifferingRows {
 public:
  UndecidedRows(TableId mart, DayRange days, const Scope& scope);

  [[nodiscard]] std::vector<pg::Value> grains() const;

  // Waives them, or with `post_on` carries those measures forward.
  void settle(const mart::Shape& shape, BusinessDate post_on, const std::vector<int>& measures,
              const audit::Adjustments& adjustments) const;
};

// Takes back what was decided about some rows, since the query's figures are to be published.
// Each has the difference that had been decided on.
class Reversal : public DifferingRows {
 public:
  Reversal(TableId mart, const DateSet& dates, const Scope& scope);
  // For a table that is filled afresh: every row that has adjustments, also on retired dates.
  explicit Reversal(TableId mart);

  // It raises an alert if that changes what was reported for a final date.
  void apply(const mart::MartPlan& plan, const Rules& rules,
             const audit::Adjustments& adjustments) const;
};

// Fails if those columns of the mart, which have just been given other types, now write a key of
// a settled row in another way.  It would no longer match, and its difference would be held again.
void require_same_settled_keys(const catalog::Mart& mart, const std::vector<std::string>& retyped);

// Their adjustments stay as they are.
void forget_settlements(TableId mart, const DateSet& dates);
// See audit/renames.hpp.
void rename_in_settlements(TableId mart, pg::Value renames);

}  // namespace late_arrival::finality
