// The claim module serves models that maintain their own table, such as dbt's incremental models.
// Such a model is a "consumer" of a source.  It asks which business dates have changed since it
// last asked, and recomputes those dates itself.
//
// Say that sales for 10 and 12 March have been written since the consumer "shop.daily" last ran.
// claim_dates('sales', 'shop.daily') returns those two dates, and acknowledges their marks in the
// caller's transaction.  The model rewrites its rows for both dates and commits, and its next claim
// returns nothing.  If it rolls back instead, the next claim returns both dates again.  A
// consumer's first claim returns every date that the source has rows for.
//
// claim.cpp has the SQL functions.  models.hpp drops a consumer when the table that it fills is
// dropped or renamed.
#pragma once

#include <string>

#include "catalog/claimants.hpp"

namespace late_arrival::claim {

// Registers the callbacks that forget a transaction's claims when it ends or rolls them back.
void watch_transactions();

// Fails unless the current role is the consumer's creator or its source's owner.  Anyone else's
// claim would use up dates that the consumer's model has not processed.
void require_control(const catalog::claimants::Claimant& consumer, const std::string& name);
// Whether this transaction has claimed or previewed the consumer's dates.
bool has_read_dates(TableId consumer);
void remove_consumer(TableId consumer);

}  // namespace late_arrival::claim
