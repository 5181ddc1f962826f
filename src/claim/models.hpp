// Ties a consumer to the table that it fills, which is called its model.
//
// The consumer "shop.daily" records which dates the table shop.daily still has to process.  That is
// true only of that very table: a new one that takes the name has processed none of the earlier
// dates.  And once the table is gone, the consumer would keep its source's marks from ever being
// tidied.  So when a table that was given to register_model() is dropped or renamed, the consumers
// of its name are dropped too.
#pragma once

#include <string>

#include "pg/table.hpp"

namespace late_arrival::claim {

// Call it when the table of this name has been dropped or renamed.
void forget_model(const pg::TableName& name);
// The same for every model in a schema that has been renamed.
void forget_models_in(const std::string& schema);

}  // namespace late_arrival::claim
