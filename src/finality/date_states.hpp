// The tables in which runs record the dates that they held, left unpublished or found complete:
//
//   date_state      one row for each such date
//   held_row        each mart row whose difference is held, with both figures
//   deferred_cause  the writes behind a held or unpublished ("deferred") date, kept for the audit
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "audit/audit.hpp"
#include "core/date_set.hpp"
#include "mart/shape.hpp"
#include "pg/session.hpp"

namespace late_arrival::finality {

enum class Hold : std::uint8_t { closed, horizon, partition };

struct DateState {
  std::optional<Hold> hold;
  bool is_unpublished = false;
  bool is_complete = false;

  bool operator==(const DateState&) const = default;
};

using DateStates = std::map<Day, DateState>;
using CausesByDate = std::map<BusinessDate, std::vector<audit::Cause>>;

// The days in a result's first column.
DateSet set_of(const pg::Result& days);

DateStates load_states(TableId mart, const DateSet& dates, const pg::HeldSnapshot& snapshot);
DateSet held_among(const DateStates& states);
CausesByDate load_deferred_causes(TableId mart, const DateSet& dates);
// held_dates() returns the held dates in the range, and deferred_dates() adds the unpublished ones.
// A date still counts as held after its difference is waived or carried forward, because the table
// still differs from the query.
DateSet held_dates(TableId mart, DayRange days);
DateSet deferred_dates(TableId mart, DayRange days);

// A list of mart rows, each identified by its date and its grain as jsonb.  Duplicates are allowed.
class Grains : public pg::NamedRows {
 public:
  Grains() : NamedRows{"grains", {{"business_date", DATEOID}, {"grain", JSONBOID}}} {}
};

struct HeldRow {
  // The measures that the query gave, as jsonb.  NULL if it had no such row.
  pg::Value actual;
};
std::optional<HeldRow> find_held_row(TableId mart, Day date, pg::Value grain);

// Whether the date has a held row whose grain is not in `grains`.
bool holds_other_rows(TableId mart, Day date, const Grains& grains);

// The functions below need the mart's lock.
//
// Deletes all held rows of `dates` and the held rows listed in `grains`, and inserts `held`.
// Returns the dates whose held rows changed.
DateSet replace_held_rows(TableId mart, const DateSet& dates, const Grains& grains,
                          const audit::Restatements& held);
void replace_states(TableId mart, const DateSet& dates, const DateStates& states,
                    const CausesByDate& deferred);
// Forgets all that runs remember about those dates.
void forget_dates(TableId mart, const DateSet& dates);

// Follows renamed columns.  `renames` is described in audit/renames.hpp.
void rename_in_held_rows(TableId mart, pg::Value renames);
// For the update: adds the columns of type money to each held row's impact.  Version 0.1.0 left
// them out.
void add_money_to_old_holds(TableId mart, const mart::Shape& shape);

}  // namespace late_arrival::finality
