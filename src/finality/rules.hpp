// Tells whether a mart date is closed, past its horizon or retired.  The stored policy speaks of
// days, but a mart date may stand for a week, month or year.  So closing through 15 March does not
// close 1 March in a monthly mart.
#pragma once

#include <optional>

#include "catalog/policy.hpp"
#include "finality/periods.hpp"
#include "mart/plan.hpp"

namespace late_arrival::finality {

class Rules {
 public:
  explicit Rules(const mart::MartPlan& plan);

  [[nodiscard]] const catalog::Policy& policy() const { return policy_; }

  // The last day of the period that a mart date stands for.
  [[nodiscard]] Day period_end(Day date) const;
  // The mart date whose period holds the day, as far as the query shows.
  [[nodiscard]] Day date_holding(Day day) const { return periods().date_holding(day); }
  // The first mart date that a range of days starting at `day` covers.  In a monthly mart, 12 March
  // gives 1 March.
  [[nodiscard]] Day first_date_from(Day day) const;
  // Warns if the mart's dates can become final, and its query does not show when their periods end.
  void warn_if_periods_in_doubt() const;
  [[nodiscard]] const MartPeriods& periods() const;

  [[nodiscard]] bool is_closed(Day date) const;
  [[nodiscard]] bool is_past_horizon(Day date, Day today) const;
  [[nodiscard]] bool is_retired(BusinessDate date) const { return date && *date < first_kept_; }
  [[nodiscard]] bool is_final(BusinessDate date, Day today) const {
    return date && (is_retired(date) || is_closed(*date) || is_past_horizon(*date, today));
  }

  [[nodiscard]] DateSet retired() const { return DateSet{DayRange{kOpenStart, first_kept_ - 1}}; }
  [[nodiscard]] DateSet unretired(const DateSet& dates) const;

 private:
  const mart::MartPlan& plan_;
  catalog::Policy policy_;
  Day first_kept_ = kOpenStart;
  mutable std::optional<MartPeriods> periods_;
};

// Converts a user's range of days to mart dates with first_date_from().  If the mart is broken, the
// range is returned as it is, so that its history can still be read.
DayRange mart_dates_in(const catalog::Mart& mart, DayRange days);

// Fails if some mart date is computed from source rows on both sides of `before`.
void require_retirable(const mart::MartPlan& plan, TableId source, Day before);

}  // namespace late_arrival::finality
