// Alerts: what needs a person's attention.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/calendar.hpp"
#include "core/ids.hpp"
#include "pg/datum.hpp"

namespace late_arrival::audit {

struct Alert {
  std::string_view kind;
  TableId table{};
  // Whoever can read the table can read this, so it must quote no other table's values.
  std::string message;
  BusinessDate date = {};
  std::optional<std::int64_t> rows = {};
};

void raise(const Alert& alert);
// Raises the alert unless the mart has had one of the same kind since its last run.
void raise_once(const Alert& alert);
// Raises the alert unless the table has had one of the same kind since that time.
void raise_once_since(const Alert& alert, pg::Instant since);
// Whether an alert of the same kind, table and date has been raised since that time.
bool was_raised_on_date(const Alert& alert, pg::Instant since);

}  // namespace late_arrival::audit
