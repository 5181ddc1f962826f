// Who may track a table, and who may change how it is tracked.
//
// Raw tables often belong to a loading tool's role.  So a role with SELECT and TRIGGER on a table
// may track it without owning it, as long as it asks for nothing that writes to the rows, such as
// class_column.  From then on, only the table's owner and that role may change the tracking.  Any
// other role with those privileges may only repeat the same call.
#pragma once

#include "catalog/sources.hpp"

namespace late_arrival::setup {

// For any call of track(), before it looks at the table.
void require_may_track(Oid table);
// For a call that would change something.  `wanted` is nothing for untrack() and touch().
void require_may_configure(Oid table, const std::optional<catalog::SourceConfig>& wanted = {});

}  // namespace late_arrival::setup
