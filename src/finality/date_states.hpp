// What runs remember about the dates that they held, left unpublished or found complete.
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
// The dates that are held, or that are either that or unpublished.  A date stays held here after
// its difference is waived or carried forward, since the table still differs from the query.
DateSet held_dates(TableId mart, DayRange days);
DateSet deferred_dates(TableId mart, DayRange days);

// Grains of a mart, each with its date.  One may be listed twice.
class Grains : public pg::NamedRows {
 public:
  Grains() : NamedRows{"grains", {{"business_date", DATEOID}, {"grain", JSONBOID}}} {}
};

struct HeldRow {
  // The measures that the query gave, as jsonb.  NULL if it had no such row.
  pg::Value actual;
};
std::optional<HeldRow> find_held_row(TableId mart, Day date, pg::Value grain);

// Whether the date has a held row whose grain is not among those.
bool holds_other_rows(TableId mart, Day date, const Grains& grains);

// The rest need the mart's lock.
// Replaces the held rows of those dates, and those that have those grains.  Gives the dates whose
// rows are not as they were.
DateSet replace_held_rows(TableId mart, const DateSet& dates, const Grains& grains,
                          const audit::Restatements& held);
void replace_states(TableId mart, const DateSet& dates, const DateStates& states,
                    const CausesByDate& deferred);
// Forgets all that runs remember about those dates.
void forget_dates(TableId mart, const DateSet& dates);

// See audit/renames.hpp.
void rename_in_held_rows(TableId mart, pg::Value renames);
// Version 0.1.0 left columns of type money out of a held row's impact.
void add_money_to_old_holds(TableId mart, const mart::Shape& shape);

}  // namespace late_arrival::finality
