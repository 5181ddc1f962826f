// Audit rows for changes that no run made, worked out from whole rows.
#pragma once

#include "audit/audit.hpp"
#include "audit/row_bag.hpp"

namespace late_arrival::audit {

// The bag must have +1 for each row that the table has now, and -1 for each that it had.  An old
// and a new row with the same grain make an update.  `on_difference` runs in a memory context that
// is reset before its next call.
void for_each_difference(RowBag& bag, const catalog::MartConfig& config,
                         const std::function<void(const Restatement&)>& on_difference);

}  // namespace late_arrival::audit
