#pragma once

#include "core/ids.hpp"

namespace late_arrival::setup {

// Checks the links from or to a table that has been replaced or reconfigured, and resolves their
// facts again.
void relink(TableId table);

}  // namespace late_arrival::setup
