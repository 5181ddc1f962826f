// What a report learns from a mart's query: which columns are sums, and what days a date stands
// for.
//
// The query may be broken, or read a table that is locked.  A report is still made then, with no
// totals, and with each date drawn as a day.
#pragma once

#include <map>
#include <set>

#include "catalog/marts.hpp"
#include "core/periods.hpp"
#include "insight/amounts.hpp"

namespace late_arrival::insight {

struct Outline {
  Measures measures;
  DatePeriods periods;
  // Why the page has no totals for this mart.  Empty if it has some.
  std::string why_no_totals;
  // For each table, the columns that the query sums, in the database's encoding.
  std::map<Oid, std::vector<std::string>> summed_columns;

  [[nodiscard]] std::string_view heading() const { return periods.are_long() ? "Period" : "Date"; }
  // "3 dates", or "3 periods".
  [[nodiscard]] std::string count(std::int64_t dates) const {
    return label::count(dates, periods.are_long() ? "period" : "date");
  }
  // A mart date by the name of its period.
  [[nodiscard]] std::string name_of(BusinessDate date) const;
  // Some days, widened to whole periods.
  [[nodiscard]] std::string name_of(DayRange days) const;
};

// `dates` are the mart's finite dates that the page will name.
Outline outline_of(const catalog::Mart& mart, const std::set<Day>& dates);

}  // namespace late_arrival::insight
