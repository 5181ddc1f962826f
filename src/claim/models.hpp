// Ties a consumer to the table that it fills.
//
// The consumer "shop.daily" says which dates the table shop.daily has yet to get.  That is true of
// that table alone: another one that takes the name has had none of the earlier dates.  And once
// the table is gone, the consumer would keep its source's marks for ever.  So when a table that was
// given to register_model() is dropped or renamed, the consumers of its name are dropped too.
#pragma once

#include <string>

#include "pg/table.hpp"

namespace late_arrival::claim {

// No table has this name any more.
void forget_model(const pg::TableName& name);
// No schema has.
void forget_models_in(const std::string& schema);

}  // namespace late_arrival::claim
