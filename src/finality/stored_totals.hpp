// The tables of control totals: "expectation" has what users stated, and "checked_total" what the
// last run to recompute each date found.
#pragma once

#include <optional>
#include <vector>

#include "core/date_set.hpp"
#include "core/ids.hpp"
#include "pg/datum.hpp"
#include "pg/session.hpp"

namespace late_arrival::finality {

// The values are jsonb.
struct Expectation {
  Day date;
  pg::Value scope;
  pg::Value totals;
  pg::Value tolerance;
};

// The values are jsonb.
struct CheckedTotal {
  Day date;
  pg::Value scope;
  pg::Value expected;
  pg::Value actual;
  bool matches;
  // How many of the date's rows are in no total's scope, if that is known.
  std::optional<std::int64_t> rows_outside = {};
};

// Returns false, and does nothing, if there is already an expectation with that date and scope.
bool add_expectation(TableId mart, const Expectation& expectation);
std::optional<Expectation> find_expectation(TableId mart, Day date, pg::Value scope);
void remove_expectation(TableId mart, Day date, pg::Value scope);
bool has_expectations(TableId mart);
std::vector<Expectation> load_expectations(TableId mart, const DateSet& dates,
                                           const pg::HeldSnapshot& snapshot);
std::vector<Day> expected_dates(TableId mart, const pg::HeldSnapshot& snapshot);

// Needs the mart's lock.
void replace_checked_totals(TableId mart, const DateSet& dates,
                            const std::vector<CheckedTotal>& totals);
// Leaves out those whose expectation has been removed since.
std::vector<CheckedTotal> load_checked_totals(TableId mart, const DateSet& dates,
                                              const pg::HeldSnapshot& snapshot);
// The dates up to that day with a total that does not match, in order.
std::vector<Day> mismatched_dates(TableId mart, Day through);
// Stores `dates` as the mart's final dates with a mismatch, and returns those that were not stored
// before, which need an alert.  A date in `unsure` is kept if it is already stored, but is not
// added.  Needs the mart's lock.
std::vector<Day> exchange_final_mismatches(TableId mart, std::vector<Day> dates,
                                           const DateSet& unsure);

// Follows renamed columns.  `renames` is described in audit/renames.hpp.
void rename_in_totals(TableId mart, pg::Value renames);
void forget_totals(TableId mart);

}  // namespace late_arrival::finality
