#pragma once

namespace late_arrival::claim {

void watch_transactions();

}  // namespace late_arrival::claim
