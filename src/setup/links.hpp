// Keeping triggers and facts in step with links and dimensions.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"

namespace late_arrival::setup {

// A source's triggers depend on whether it is a dimension, and on whether it has links.
void reinstall_triggers(TableId id);

// Checks the links from or to a table that has been replaced or reconfigured, and resolves their
// facts again.
void relink(TableId table);

// After columns were given another type, and perhaps other values.  Fails if a dimension or a link
// cannot go on with them.
void follow_retyped(TableId table, const std::vector<std::string>& columns);

}  // namespace late_arrival::setup
