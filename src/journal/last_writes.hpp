// When each source was last written.  Writers record nothing for this: their marks have the time,
// and tidying keeps it when it deletes them.
#pragma once

#include <optional>

#include "core/ids.hpp"
#include "pg/datum.hpp"

namespace late_arrival::journal {

// The last insert, update or delete of a row, or else the time when tracking began.
std::optional<pg::Instant> last_write_to(TableId source);
// Does nothing if a later time is known.
void note_write(TableId source, pg::Instant time);

}  // namespace late_arrival::journal
