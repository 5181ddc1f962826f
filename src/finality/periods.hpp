// Which source days each of a mart's dates stands for.
//
// A mart date is final only when every source day that can feed it is.  For a monthly mart, 1 March
// is fed until 31 March.  For a centred average over seven days, it is fed until 4 March.  The
// query usually shows this, or its calendar table does.  Where neither does, the "period"
// argument of create_mart() says how long a date lasts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::finality {

class MartPeriods {
 public:
  // `declared` is the mart's own "period" argument, which overrides those of the marts under it.
  // Passing `wanted` saves reading a whole calendar table; last_day_feeding() is then valid only
  // for those dates.
  MartPeriods(const mart::MartPlan& plan, std::optional<Period> declared,
              DateSet wanted = DateSet::everything());

  [[nodiscard]] Day last_day_feeding(Day date, Overlap overlap) const;
  // The mart date whose period holds the day, if the query shows it.  Otherwise, the day.
  [[nodiscard]] Day date_holding(Day day) const;
  // The earliest mart date whose declared period could hold the day.
  [[nodiscard]] Day earliest_declared_start_for(Day day) const {
    return declared_ ? declared_->earliest_start_for(day) : day;
  }
  // A table for which the query does not show the last day that feeds a mart date.  Nullopt if
  // there is none, or if a period was declared.
  [[nodiscard]] const std::optional<std::string>& table_in_doubt() const { return table_in_doubt_; }

 private:
  void add_routes(const mart::MartPlan& plan, const DateMap& upward, bool is_declared_above);

  DateSet wanted_;
  // One map for each path from a source, or from a mart in between, to this mart's dates.
  std::vector<DateMap> routes_;
  // The marts underneath that have been visited, each with its route and whether a period was
  // declared above it.  Many paths may lead to one mart, and this keeps it from being analysed for
  // each.
  std::vector<std::tuple<TableId, DateMap, bool>> followed_;
  // The mart's own declared period, or that of a mart underneath whose dates it passes on
  // unchanged.
  std::optional<Period> declared_;
  std::optional<std::string> table_in_doubt_;
};

}  // namespace late_arrival::finality
