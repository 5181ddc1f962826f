#pragma once

#include <string>

#include "catalog/claimants.hpp"

namespace late_arrival::claim {

void watch_transactions();

// Claiming takes dates away from a consumer, so only its creator and its source's owner may.
void require_control(const catalog::claimants::Claimant& consumer, const std::string& name);
// Whether this transaction has claimed or previewed the consumer's dates.
bool has_read_dates(TableId consumer);
void remove_consumer(TableId consumer);

}  // namespace late_arrival::claim
