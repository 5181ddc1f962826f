// Keeping triggers and facts in step with links and dimensions.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"

namespace late_arrival::setup {

// Call it when a table becomes or stops being a dimension, or gains or loses links.  Each of those
// needs different triggers.
void reinstall_triggers(TableId id);

// Checks the links from or to a table that has been replaced or reconfigured, and resolves their
// facts again.
void relink(TableId table);

// Call it after ALTER COLUMN TYPE, which may also have changed the values.  Resolves the facts
// again if a key was affected.  Fails if a dimension or a link cannot work with the new types.
void follow_retyped(TableId table, const std::vector<std::string>& columns);

}  // namespace late_arrival::setup
