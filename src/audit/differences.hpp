// Audit rows for changes that no run made, worked out from whole rows.
#pragma once

#include "audit/audit.hpp"
#include "audit/row_bag.hpp"

namespace late_arrival::audit {

// The bag has 1 for each row that is there now, and -1 for each that was.  Two that have the same
// grain make an update.  Each call has memory that lasts until the next.
void for_each_difference(RowBag& bag, const catalog::MartConfig& config,
                         const std::function<void(const Restatement&)>& on_difference);

}  // namespace late_arrival::audit
