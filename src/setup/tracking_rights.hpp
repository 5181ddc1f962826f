// Who may track a table, and who may change how it is tracked.
//
// Raw tables often belong to a loader.  A role that may read one and put triggers on it can track
// it, as long as that changes none of its rows.  From then on the table's owner and that role
// decide, and any other such role can only repeat the call.
#pragma once

#include "catalog/sources.hpp"

namespace late_arrival::setup {

// For any call of track(), before it looks at the table.
void require_may_track(Oid table);
// For a call that would change something.  `wanted` is nothing for untrack() and touch().
void require_may_configure(Oid table, const std::optional<catalog::SourceConfig>& wanted = {});

}  // namespace late_arrival::setup
