// A mart that loses its definition may get it back in the same transaction, as when a view is
// dropped and made again.  So its alert waits for the commit.
#pragma once

#include "core/ids.hpp"

namespace late_arrival::ddl {

// Raises the alert of a broken mart: at once, or at commit if it has no definition.
void check_mart(TableId mart);

void watch_transactions();

}  // namespace late_arrival::ddl
